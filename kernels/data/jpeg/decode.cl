// Decodes parts of baseline JPEG images, to the same bits as libjpeg. Three kernels run in turn:
//
//   scan ─find_blocks─▶ block_starts ─decode_blocks─▶ planes ─convert_colours─▶ pixels
//
// scan:         a ScanHeader, the entropy-coded bits, and zeros
// block_starts: for each block of the image, in the scan's order, where its AC codes begin and its DC coefficient
// planes:       Y, Cb and Cr of the job's MCUs. Those from the cache need only the last kernel
// faults:       [2][row]: whether the codes, and whether the values, held what no sound file would
//
// After a fault the row's pixels mean nothing, and the host asks libjpeg. No place in memory depends on the bits
// without a bound.
#include "data/jpeg/colours.cl"
#include "data/jpeg/decode_blocks.cl"
#include "data/jpeg/find_blocks.cl"
