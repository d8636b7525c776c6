// What LARS, LAMB and Muon must know of a whole tensor before it moves. Nothing here changes the optimizer's state.
#include "common/update_step.cl"

// The direction whose norm sets the step: LARS's is the gradient, and LAMB's takes in the decay.
INLINE floats measured_direction(floats weight, floats gradient, float decay, Settings s, global floats* first,
                                 global floats* second, size_t at) {
  if (s.rule.scaling == LARS) return gradient * s.gradient_scale;
  const floats direction = direction_of(weight, gradient, decay, s, first, second, at, false);
  return s.rule.scaling == LAMB ? direction / s.bias1 + decay * weight : direction;
}

TILE_KERNEL void measure_directions(STEP_PARAMETERS, global Norms* tile_squares) {
  local floats lanes[LANE_VECTORS];
  const Step step = JUDGE_STEP(lanes);
  for (int index = first_tile + get_group_id(0); index < end_tile; index += get_num_groups(0)) {
    const Tile tile = tiles[index];
    const Settings s = settings_of(rules[tile.rule], step);
    const int vectors = tile.kind == TRAINED && s.rule.scaling ? VECTOR_COUNT(tile.count) : 0;
    floats of_weights[VECTORS_PER_ITEM], of_direction[VECTORS_PER_ITEM];
    for (int i = 0; i < VECTORS_PER_ITEM; ++i) of_weights[i] = of_direction[i] = 0;
    for (int i = 0, vector = get_local_id(0); vector < vectors; vector += GROUP_SIZE, i = (i + 1) % VECTORS_PER_ITEM) {
      const size_t at = tile.offset / WIDTH + vector;
      const floats weight = weights[at];
      const floats direction = measured_direction(weight, gradients[at], tile.rate, s, first_state, second_state, at);
      of_weights[i] += weight * weight;
      of_direction[i] += direction * direction;
    }
    const Norms squares = {sum_of_lanes(of_weights, lanes), sum_of_lanes(of_direction, lanes)};
    if (get_local_id(0) == 0) tile_squares[index] = squares;
  }
}

TILE_KERNEL void sum_norms(const global Rule* rules, int rule_count, const global Norms* tile_squares,
                           global Norms* norms) {
  for (int rule = get_global_id(0); rule < rule_count; rule += get_global_size(0)) {
    Norms sums = {0, 0};
    for (int tile = rules[rule].first_tile; tile < rules[rule].end_tile; ++tile) {
      sums.weights += tile_squares[tile].weights;
      sums.direction += tile_squares[tile].direction;
    }
    norms[rule] = (Norms){sqrt(sums.weights), sqrt(sums.direction)};
  }
}

TILE_KERNEL void load_matrix(STEP_PARAMETERS, global storage* matrix) {
  local floats lanes[LANE_VECTORS];
  const Tile head = tiles[first_tile];
  const Settings s = settings_of(rules[head.rule], JUDGE_STEP(lanes));
  const float norm = fmax(norms[head.rule].direction, 1e-7f);
  for (int index = first_tile + get_group_id(0); index < end_tile; index += get_num_groups(0)) {
    const Tile tile = tiles[index];
    for (int vector = get_local_id(0); vector < VECTOR_COUNT(tile.count); vector += GROUP_SIZE) {
      const size_t at = tile.offset / WIDTH + vector;
      float values[WIDTH];
      WIDE(vstore)(direction_of(0, gradients[at], 0, s, first_state, second_state, at, false) / norm, 0, values);
      for (int i = 0; i < min(WIDTH, tile.count - vector * WIDTH); ++i)
        matrix[matrix_index(s.rule, at * WIDTH - head.offset + i)] = to_storage(values[i]);
    }
  }
}

// The coefficients are Keller Jordan's. They bring singular values near 1 in few iterations, but not to it.
TILE_KERNEL void newton_schulz_factor(const global storage* gram, const global storage* square, global storage* factor,
                                      int side) {
  for (int row = get_group_id(0); row < side; row += get_num_groups(0)) {
    for (int column = get_local_id(0); column < side; column += GROUP_SIZE) {
      const int at = row * side + column;
      const float identity = row == column ? 1 : 0;
      factor[at] = to_storage(3.4445f * identity - 4.7750f * to_real(gram[at]) + 2.0315f * to_real(square[at]));
    }
  }
}
