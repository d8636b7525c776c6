// A convolution's input may be a concat that is never stored, and its gradient then goes straight to the parts too.
// The first part has FIRST_PART channels, a multiple of 8, and the second has the rest. With 0, there is one tensor.

typedef struct {
  __global const ushort* restrict first;
  __global const ushort* restrict second;
} Image;

INLINE bool in_second_part(uint channel) { return FIRST_PART > 0 && channel >= FIRST_PART; }

// For the part of the input that holds a channel: the values from one pixel to the next, and the place of one.
INLINE int part_pitch(uint channel) {
  return FIRST_PART == 0 || in_second_part(channel) ? IN_C - FIRST_PART : FIRST_PART;
}
INLINE int part_offset(int pixel, uint channel) {
  return pixel * part_pitch(channel) + channel - (in_second_part(channel) ? FIRST_PART : 0);
}

// The same for the image that a product reads, which in a data gradient is dy.
INLINE int source_pitch(uint channel) { return BACKWARD ? OUT_C : part_pitch(channel); }
INLINE int source_offset(int pixel, uint channel) {
  return BACKWARD ? pixel * OUT_C + channel : part_offset(pixel, channel);
}
INLINE __global const ushort* source_part(Image image, uint channel) {
  return !BACKWARD && in_second_part(channel) ? image.second : image.first;
}
