// How operands lie in local memory: in lines of 8 chunks of 8 values, with chunk c of line l at position c ^ (l % 8).
#define LINE_BYTES 128
#define PANEL_BYTES (64 * LINE_BYTES)

INLINE uint chunk_offset(uint line, uint chunk) { return line * LINE_BYTES + (chunk ^ line % 8) * 16; }
