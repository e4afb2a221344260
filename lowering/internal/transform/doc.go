// Package transform holds the transformations of loop nests. Each takes ops, replaces
// them, and returns the ops that it made, so that the next can go on from there:
//
//	Normalize    a linalg op         =>  a nest
//	Fuse         two nests           =>  one
//	Tile         a nest or linalg op =>  loops over blocks, around a smaller one
//	Pack         what Tile made      =>  copies of its inputs, in the order in which they are read
//	Compensate   what Tile made      =>  a sum whose error does not grow with its blocks
//	Peel         a nest              =>  loops over register tiles of static sizes
//
// Transform scripts call Tile too, and the others on linalg ops: TileForall, FuseSlice, TileReduction,
// SplitReduction, PackOperands, Pad, Promote, Interchange, Specialize, Decompose and Img2Col.
//
// Package vectorize has the last step. Nothing here decides what is fast: that is
// left to the passes, and to the schedule model that they ask. A transformation
// only refuses what would change a result, and then says why and changes nothing.
package transform
