package kiln

import "github.com/kiln/kiln/frontend/graph"

// ConvOptions adjusts [Node.Conv]. Each list is empty for the default,
// or has one entry for all the spatial axes, or one for each.
type ConvOptions struct {
	// Strides are the steps between places of the window. The default is 1.
	Strides []int
	// Dilations are the steps between the elements that the window reads. The default is 1.
	Dilations []int
	// Padding is the number of zeros at both ends of an axis. With two entries for
	// each axis, it gives those before every axis and then those after.
	Padding []int
	// Groups splits the channels and the filters into that many separate
	// convolutions. As many groups as channels is depthwise. The default is 1.
	Groups int
	// ChannelsLast says that the input and the result are [batch, space..., channels].
	// It does not change the filter's shape.
	ChannelsLast bool
}

// Conv slides filters over images with one to three spatial axes, without flipping them, as
// neural networks do. The shapes are PyTorch's, and the element types those of [Node.MatMul]:
//
//	x       [batch, channels, space...]
//	filter  [filters, channels/groups, window...], all static
//	result  [batch, filters, space...]
func (x *Node) Conv(filter *Node, options ConvOptions) *Node {
	w := graph.Window{Strides: options.Strides, Dilations: options.Dilations, Padding: options.Padding, ChannelsLast: options.ChannelsLast}
	return x.whole("Conv", func(b *graph.Graph, t []*graph.Tensor) *graph.Tensor { return b.Conv(t[0], t[1], options.Groups, w) }, filter)
}

// PoolOptions describes the window of [Node.MaxPool] and [Node.MeanPool]. Its
// fields are as in [ConvOptions], except that Strides defaults to Size.
type PoolOptions struct {
	// Size is the window's size, which must be given.
	Size                        []int
	Strides, Dilations, Padding []int
	ChannelsLast                bool
}

func (o PoolOptions) window() graph.Window {
	return graph.Window{Strides: o.Strides, Dilations: o.Dilations, Padding: o.Padding, ChannelsLast: o.ChannelsLast}
}

// MaxPool returns the greatest element under each place of a window, for each
// channel of images shaped as for [Node.Conv]. The padding is the type's least value.
func (x *Node) MaxPool(options PoolOptions) *Node {
	return x.whole("MaxPool", func(b *graph.Graph, t []*graph.Tensor) *graph.Tensor {
		return b.MaxPool(t[0], options.Size, options.window())
	})
}

// MeanPool is [Node.MaxPool] for the [Node.Mean]. The padding is zeros, which count.
func (x *Node) MeanPool(options PoolOptions) *Node {
	return x.whole("MeanPool", func(b *graph.Graph, t []*graph.Tensor) *graph.Tensor {
		return b.MeanPool(t[0], options.Size, options.window())
	})
}
