// The chain of stages.cl again, for a target that lies over its image: target_N(view, y, x) is one of its values after
// N stages. It takes the nearest value where the image is interpolated, and TARGET_PADDING where that is padded.
#include "data/stages.cl"

INLINE float target_0(View v, int y, int x) {
  return ((__global const float*)image_of(v))[floats_of_image(v) + (v.first_channel * v.height + y) * v.width + x];
}

INLINE int nearest_place(int place, int size, int count) { return (2L * place + 1) * count / (2L * size); }

#undef SHIFT
#undef REFLECT
#undef ZOOM
#undef FLIP
#undef VERTICAL_FLIP
#undef WARP
#undef SMOOTH_WARP
#undef CUTOUT
#undef ERASE
#undef JITTER
#undef HUE
#undef TONE
#undef BLEND

#define TARGET_STAGE(number) INLINE float target_##number(View v, int y, int x)

#define SHIFT(before, after)                                            \
  TARGET_STAGE(after) {                                                 \
    y += v.record->draws[before].region.top;                            \
    x += v.record->draws[before].region.left;                           \
    return inside(v, y, x) ? target_##before(v, y, x) : TARGET_PADDING; \
  }

#define REFLECT(before, after)                                                                 \
  TARGET_STAGE(after) {                                                                        \
    const Region r = v.record->draws[before].region;                                           \
    return target_##before(v, reflected(y + r.top, v.height), reflected(x + r.left, v.width)); \
  }

#define ZOOM(before, after)                                                  \
  TARGET_STAGE(after) {                                                      \
    const Region r = v.record->draws[before].region;                         \
    return target_##before(v, r.top + nearest_place(y, v.height, r.height),  \
                           r.left + nearest_place(x, v.width, r.width));     \
  }

#define FLIP(before, after) \
  TARGET_STAGE(after) { return target_##before(v, y, v.record->draws[before].region.amount > 0 ? v.width - 1 - x : x); }

#define VERTICAL_FLIP(before, after)                                                                \
  TARGET_STAGE(after) {                                                                             \
    return target_##before(v, v.record->draws[before].region.amount > 0 ? v.height - 1 - y : y, x); \
  }

#define WARP(before, after)                                                                  \
  TARGET_STAGE(after) {                                                                      \
    const int2 at = convert_int2(rint(warped_place(v, v.record->draws[before].warp, y, x))); \
    return inside(v, at.y, at.x) ? target_##before(v, at.y, at.x) : TARGET_PADDING;          \
  }
#define SMOOTH_WARP WARP

// What a cutout hides is still to be found.
#define CUTOUT(before, after) \
  TARGET_STAGE(after) { return target_##before(v, y, x); }
#define ERASE CUTOUT
#define JITTER CUTOUT
#define HUE CUTOUT
#define TONE CUTOUT

#define BLEND(before, after)                                           \
  TARGET_STAGE(after) {                                                \
    const Region r = v.record->draws[before].region;                   \
    const float own = target_##before(v, y, x);                        \
    if (!covers(r, y, x)) return own;                                  \
    ++v.record;                                                        \
    return (1 - r.amount) * own + r.amount * target_##before(v, y, x); \
  }

STAGES

#define TARGET_AFTER_STAGES(count) PASTE(target_, count)
