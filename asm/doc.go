// Package asm models machine code without regard to the architecture.
//
// A [Program] passes through three hands. Instruction selection fills it with
// data and with functions in SSA form on virtual registers. Register allocation
// rewrites each [Func] onto physical registers. [Program.Encode] then turns the
// functions into bytes, relocations and unwind steps, which are loaded into
// memory or written to an object file.
//
// Every instruction points at a [Form], one row of an architecture's table. The
// row says which registers the instruction reads and writes and how it is
// encoded, so no other stage needs a list of instructions. The tables are in
// the packages asm/x86 and asm/arm64.
//
// The package is a part of the compiler, not an API: it changes without notice.
package asm
