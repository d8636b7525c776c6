seed: 4
output: run
data:
  format: npy
  layout: nhwc
  train: {images: train_images.npy, labels: train_labels.npy}
  val: {images: val_images.npy, labels: val_labels.npy}
  normalize: {mean: [0.4, 0.35, 0.3], std: [0.25]}
  augment: [{random_crop: {padding: 1}}, flip]
model:
  layers:
    - conv: {filters: 4, kernel: 3, padding: same, bias: false, name: stem}
    - batch_norm
    - relu
    - residual:
        body: [{conv: {filters: 4, kernel: 3, padding: 1}}, batch_norm, {dropout: {rate: 0.1}}]
    - concat:
        branches: [[], [{conv: {filters: 2, kernel: 1, activation: tanh}}]]
    - max_pool: {size: 2}
    - flatten
    - dropout: {rate: 0.25}
    - dense: {units: 3}
loss: {cross_entropy: {label_smoothing: 0.1}}
optimizer: {type: sgd, lr: 0.02, momentum: 0.9, nesterov: true, weight_decay: 0.001, clip_norm: 5}
schedule: {type: cosine, warmup_epochs: 0.5}
train: {epochs: 3, batch_size: 8, micro_batch: 4, precision: fp32, log_every: 1, deterministic: true}
