module example.com/aot

go 1.26.0
