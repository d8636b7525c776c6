// A grouped convolution is a dense one whose weights are zero outside a band. A tile of result channels (or of filters)
// sums only over the BAND source channels that hold its groups:
//
//                 source channels ->
//   tile 0   | ##....|      |          # a group's weights
//            | ..##..|      |          . zeros that are multiplied
//            | ....##|      |
//   tile 1   |       |##....|          Where groups are small squares, each slice of 16 source channels meets only
//            |       |..##..|          PRODUCT_COLUMNS of the tile's columns, and the other products are left out.
//
// With one group, BANDED is 0 and the band is all of the source's channels.

INLINE uint band_start(uint first_result) { return BANDED ? first_result / RESULT_GROUP * SOURCE_GROUP / 8 * 8 : 0; }

// Whether a channel of the band is one of the source's. The last band may reach past them.
INLINE bool in_source(uint first_result, uint channel) {
  return WHOLE_BANDS || band_start(first_result) + channel < GROUPS * SOURCE_GROUP;
}

// The place in the weight gradient of a filter's tap and a channel of its band, or -1 outside the filter's group.
INLINE int band_weight_index(uint first_filter, uint filter, uint tap, uint channel) {
  const uint within = band_start(first_filter) + channel - (BANDED ? filter / RESULT_GROUP * SOURCE_GROUP : 0);
  return within < SOURCE_GROUP ? (filter * WINDOW_H * WINDOW_W + tap) * SOURCE_GROUP + within : -1;
}
