seed: 4
output: run
data:
  format: npy
  train:
    images: ../train_images.npy
    labels: ../train_labels.npy
  val:
    images: ../val_images.npy
    labels: ../val_labels.npy
  val_split: 0
  layout: nhwc
  on_bad_sample: error
  normalize:
    mean: [0.4, 0.35, 0.3]
    std: [0.25]
  shuffle: true
  augment:
    - random_crop: {padding: 1}
    - flip
model:
  layers:
    - conv: {filters: 4, kernel: 3, stride: 1, padding: same, dilation: 1, groups: 1, bias: false, init: he_normal, algorithm: auto, name: stem}
    - batch_norm: {eps: 1.0e-05, momentum: 0.1}
    - relu
    - residual:
        body:
          - conv: {filters: 4, kernel: 3, stride: 1, padding: 1, dilation: 1, groups: 1, bias: true, init: he_normal, algorithm: auto}
          - batch_norm: {eps: 1.0e-05, momentum: 0.1}
          - dropout: {rate: 0.1}
    - concat:
        branches:
          - []
          -
            - conv: {filters: 2, kernel: 1, stride: 1, padding: 0, dilation: 1, groups: 1, bias: true, activation: tanh, init: he_normal, algorithm: auto}
    - max_pool: {size: 2, padding: 0}
    - flatten
    - dropout: {rate: 0.25}
    - dense: {units: 3, bias: true, init: he_normal}
loss:
  cross_entropy:
    label_smoothing: 0.1
optimizer:
  type: sgd
  lr: 0.02
  momentum: 0.9
  nesterov: true
  weight_decay: 0.001
  decay_norm_and_bias: true
  clip_norm: 5
schedule:
  type: cosine
  warmup_epochs: 0.5
train:
  epochs: 3
  batch_size: 8
  micro_batch: 4
  precision: fp32
  conv_algorithm: auto
  kernels: auto
  deterministic: true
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
