package linalg

import "strings"

// windowed is a convolution or a pooling. In its layout n is the batch, d, h and w are
// places in the image, c is a channel, g a group, f a filter and m a channel multiplier.
type windowed struct {
	name   string
	layout layout
	// variants are the suffixes that the name is defined with: "" and "_q" (with
	// zero points) for a convolution, and the function that it applies for a pooling.
	variants string
}

var plainConvolutions = [...]windowed{
	{"conv_1d", "wW: w,W->w", ""},
	{"conv_2d", "hwHW: hw,HW->hw", ""},
	{"conv_3d", "dhwDHW: dhw,DHW->dhw", ""},
}

var convolutions = [...]windowed{
	{"conv_1d_nwc_wcf", "nwfWc: nwc,Wcf->nwf", ""},
	{"conv_1d_ncw_fcw", "nfwcW: ncw,fcW->nfw", ""},
	{"conv_2d_nhwc_hwcf", "nhwfHWc: nhwc,HWcf->nhwf", ",_q"},
	{"conv_2d_nhwc_fhwc", "nhwfHWc: nhwc,fHWc->nhwf", ",_q"},
	{"conv_2d_nchw_fchw", "nfhwcHW: nchw,fcHW->nfhw", ",_q"},
	{"conv_2d_ngchw_fgchw", "ngfhwcHW: ngchw,fgcHW->ngfhw", ""},
	{"conv_2d_ngchw_gfchw", "ngfhwcHW: ngchw,gfcHW->ngfhw", ",_q"},
	{"conv_2d_nhwgc_gfhwc", "nhwgfHWc: nhwgc,gfHWc->nhwgf", ",_q"},
	{"conv_3d_ndhwc_dhwcf", "ndhwfDHWc: ndhwc,DHWcf->ndhwf", ",_q"},
	{"conv_3d_ncdhw_fcdhw", "nfdhwcDHW: ncdhw,fcDHW->nfdhw", ""},
	{"depthwise_conv_1d_nwc_wc", "nwcW: nwc,Wc->nwc", ""},
	{"depthwise_conv_1d_ncw_cw", "nwcW: ncw,cW->ncw", ""},
	{"depthwise_conv_1d_nwc_wcm", "nwcmW: nwc,Wcm->nwcm", ""},
	{"depthwise_conv_2d_nhwc_hwc", "nhwcHW: nhwc,HWc->nhwc", ",_q"},
	{"depthwise_conv_2d_nchw_chw", "nhwcHW: nchw,cHW->nchw", ""},
	{"depthwise_conv_2d_nhwc_hwcm", "nhwcmHW: nhwc,HWcm->nhwcm", ",_q"},
	{"depthwise_conv_3d_ndhwc_dhwc", "ndhwDHWc: ndhwc,DHWc->ndhwc", ""},
	{"depthwise_conv_3d_ncdhw_cdhw", "ndhwDHWc: ncdhw,cDHW->ncdhw", ""},
	{"depthwise_conv_3d_ndhwc_dhwcm", "ndhwmDHWc: ndhwc,DHWcm->ndhwcm", ""},
}

var poolings = [...]windowed{
	{"pooling_nwc_", "nwcW: nwc,W->nwc", "sum,max,min,max_unsigned,min_unsigned"},
	{"pooling_ncw_", "ncwW: ncw,W->ncw", "sum,max"},
	{"pooling_nhwc_", "nhwcHW: nhwc,HW->nhwc", "sum,max,min,max_unsigned,min_unsigned"},
	{"pooling_nchw_", "nchwHW: nchw,HW->nchw", "sum,max"},
	{"pooling_ndhwc_", "ndhwcDHW: ndhwc,DHW->ndhwc", "sum,max,min"},
}

func init() {
	for _, row := range plainConvolutions {
		fromLayout(row.name, "Adds to the output the correlation of an image and a filter, with no channels.", row.layout, multiplyAdd, false)
	}
	for _, row := range convolutions {
		for variant := range strings.SplitSeq(row.variants, ",") {
			summary, l := "Adds to the output a convolution, in the layouts of image and filter that its name spells.", row.layout
			if variant == "_q" {
				summary, l = "Is linalg."+row.name+" with a zero point taken from each input.", layout(strings.Replace(string(l), "->", ",,->", 1))
			}
			fromLayout(row.name+variant, summary, l, multiplyAdd, true)
		}
	}
	for _, row := range poolings {
		for variant := range strings.SplitSeq(row.variants, ",") {
			function := variant
			switch variant {
			case "sum":
				function = "add"
			case "max", "min":
				function += "_signed"
			}
			fromLayout(row.name+variant, "Combines each window of an image into the output, by "+variant+".", row.layout, pooling(function), true)
		}
	}
}
