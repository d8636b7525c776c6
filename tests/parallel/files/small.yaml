# Has all that a layout could disturb: batch norm, dropout, augmentation, clipping and a short last batch.
# An epoch is 4 steps.
seed: 3
data:
  format: synthetic
  shape: [3, 8, 8]
  classes: 4
  samples: 100
  val_split: 0.15
  augment:
    - random_crop: {padding: 1}
    - flip
model:
  layers:
    - conv: {filters: 8, kernel: 3, padding: 1, bias: false}
    - batch_norm
    - relu
    - flatten
    - dropout: {rate: 0.2}
    - dense: {units: 4}
optimizer: {type: adamw, lr: 0.01, clip_norm: 1}
train: {epochs: 3, batch_size: 26, micro_batch: 2, precision: fp32, log_every: 1, deterministic: true}
