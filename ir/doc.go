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
//
// # Formats
//
// An op's [OpDef.Format] is a sequence of these elements, as in MLIR's declarative syntax:
//
//	`text`                    a keyword or punctuation; `` suppresses the next space
//	$name                     an operand group, attribute, region or successor
//	type($name)               the types of an operand or result group
//	functional-type($a, $b)   (types of a) -> types of b
//	functional-type           the same for all operands and all results
//	sizes($values, $static)   [4, %n]: operands and the array attribute that places them
//	attr-dict                 the remaining attributes; attr-dict-with-keyword puts "attributes" first
//	( … $name^ … )?           present if its anchor, marked ^, is; starts with a literal, operand or region
//
// A unit attribute that anchors a group has no text of its own. Any type that
// the format leaves out must follow from its port's [TypeRule], or from Infer.
package ir
