// Images cut into patches that are 16 pixels wide, and numbered row by row.
#ifndef MATRIX_PATCH
#define MATRIX_PATCH

typedef struct {
  uint sample, top, left;
} Patch;

INLINE Patch patch_at(uint number, uint image_h, uint image_w, uint patch_h) {
  const uint down = (image_h + patch_h - 1) / patch_h, across = (image_w + 15) / 16;
  return (Patch){number / (down * across), number / across % down * patch_h, number % across * 16};
}

#endif
