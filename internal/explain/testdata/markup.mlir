// </script><script>document.title = "ran"</script><!-- {{parts}} {{script}} &amp; "'`${1}`
memref.global "private" constant @"<b id='bold'>data</b>" : memref<2xi32> = dense<[1, 2]>
func.func @"</script><img src=x onerror=\22document.title='ran'\22>\0A\FF"(%i: index, %ok: i1) -> i32
    attributes {note = "</style><h1>]]>"} {
  cf.assert %ok, "<script>document.title = 'ran'</script>"
  %data = memref.get_global @"<b id='bold'>data</b>" : memref<2xi32>
  %x = memref.load %data[%i] : memref<2xi32>
  return %x : i32
}
