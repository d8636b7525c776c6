// Every kernel that follows the tile's shape. Sizes are arguments, so one build serves a whole network.
#include "cpu/convolve.cl"
#include "cpu/pack.cl"
#include "cpu/weight_gradient.cl"
