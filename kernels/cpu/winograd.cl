// Every kernel of Winograd's algorithm. Sizes are arguments, so one build serves a whole network.
#include "cpu/winograd_convolve.cl"
#include "cpu/winograd_gradient.cl"
