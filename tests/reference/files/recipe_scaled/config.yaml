# LARS, LAMB, and Muon on a wide and a tall matrix, with a group that starts late. The data is recipe_groups'.
data:
  format: npy
  layout: nchw
  train: {images: ../recipe_groups/train_images.npy, labels: ../recipe_groups/train_labels.npy}
  val: {images: ../recipe_groups/val_images.npy, labels: ../recipe_groups/val_labels.npy}
  shuffle: false
model:
  weights: initial.safetensors
  layers:
    - conv: {filters: 8, kernel: 3, bias: false, name: block1.conv}
    - batch_norm: {name: block1.norm}
    - relu
    - conv: {filters: 8, kernel: 3, activation: relu, name: block2}
    - flatten
    - dense: {units: 20, name: wide}
    - dense: {units: 110, name: tall}
    - dense: {units: 3, name: head}
loss:
  cross_entropy: {class_weights: [1, 4, 0.5]}
optimizer:
  type: muon
  lr: 0.02
  weight_decay: 0.1
  decay_norm_and_bias: false
  clip_norm: 2
  layer_decay: 0.8
  groups:
    - {match: [block1], type: lars, lr: 0.1, momentum: 0.9, nesterov: false, trust_coefficient: 0.2}
    - {match: [block2, head], type: lamb, lr: 0.03, betas: [0.8, 0.9], eps: 1.0e-4, start_epoch: 2}
    - {match: [tall], nesterov: false, ns_steps: 3, renormalize: true}
schedule: {type: one_cycle, pct_start: 0.4, div_factor: 5, final_div_factor: 2}
train: {epochs: 3, batch_size: 10, micro_batch: 5, ema: 0.5, precision: fp32, log_every: 1}
