// Package interp runs IR at any stage, down to the machine dialect. It is the
// oracle that passes are tested against, and the fallback where native code cannot run.
//
// It knows no op. Each op gives its meaning in its definition's Implements, in one of three ways:
//
//   - [Elementwise] takes a function on scalars, and applies it to vectors and tensors as well.
//   - [Eval] takes a function from operands to results. It is the shortest to write.
//   - [Compiled] takes a function that looks at the op once and returns a [Step]. It is the
//     fastest, and the way for an op to run its regions.
//
// A terminator needs no meaning: it ends its region, and hands its operands to
// whoever ran it. Any other op without a meaning runs as the ops that its Lower hook creates.
//
// A meaning reports a fault of the program with [Failf], which adds the op's position.
package interp
