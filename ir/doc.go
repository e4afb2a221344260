// Package ir is Kiln's intermediate representation: MLIR's object model in Go.
//
// An [Op] has operands, results, attributes and regions. A [Region] is a list of
// blocks, and a [Block] is a list of ops with arguments in place of phi nodes.
// Every [Value] is defined once and knows its uses.
//
// An op's kind is an [OpDef]: one record from which its parser, printer and
// verifier are derived, and which tells passes what they may do with it. A
// [Dialect] is a set of such records, and a [Registry] the dialects in use.
//
// All the IR of one compilation belongs to a [Context], and is not safe for
// concurrent use. Types, attributes and registries are immutable and shared.
package ir
