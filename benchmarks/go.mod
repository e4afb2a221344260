module github.com/kiln/kiln/benchmarks

go 1.26.0

require (
	github.com/kiln/kiln v0.0.0
	github.com/yalue/onnxruntime_go v1.21.0
	gonum.org/v1/gonum v0.18.0
)

require (
	github.com/agnivade/levenshtein v1.2.2 // indirect
	github.com/edsrzf/mmap-go v1.2.0 // indirect
	github.com/klauspost/cpuid/v2 v2.4.2 // indirect
	golang.org/x/sys v0.51.0 // indirect
	golang.org/x/text v0.36.0 // indirect
	google.golang.org/protobuf v1.36.12 // indirect
)

replace github.com/kiln/kiln => ../
