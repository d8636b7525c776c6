seed: 0
output: run
data:
  format: folder
  train:
    path: [../images]
  val_split: 0.25
  layout: auto
  shape: [3, 6, 6]
  on_bad_sample: error
  shuffle: true
  augment:
    - cutout: {size: 2}
    - mixup: {alpha: 0.4}
model:
  layers:
    - conv: {filters: 4, kernel: 3, stride: 1, padding: 0, dilation: 1, groups: 1, bias: true, activation: silu, init: he_normal, algorithm: auto}
    - global_avg_pool
    - dense: {units: 3, bias: true, init: he_normal}
loss:
  cross_entropy:
    label_smoothing: 0
optimizer:
  type: adamw
  lr: 0.02
  betas: [0.9, 0.999]
  eps: 1.0e-08
  weight_decay: 0.01
  decay_norm_and_bias: true
schedule:
  type: step
  warmup_epochs: 0
  milestones: [2]
  gamma: 0.1
train:
  epochs: 4
  batch_size: 3
  micro_batch: 3
  precision: fp32
  conv_algorithm: auto
  kernels: auto
  deterministic: false
  on_non_finite: stop
  log_every: 1
  stop_after_steps: 5
  trace: false
  debug: false
  log_norms: false
parallel:
  devices: auto
  split: 1
  bucket_mb: 4
  compression: none
  overlap: true
  sync_batch_norm: false
  balance: false
  pipeline_stages: 1
  timeout: 300
