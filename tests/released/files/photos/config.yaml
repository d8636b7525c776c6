output: run
data:
  format: folder
  train: {path: images}
  val_split: 0.25
  shape: [3, 6, 6]
  augment: [{cutout: {size: 2}}, {mixup: {alpha: 0.4}}]
model:
  layers:
    - conv: {filters: 4, kernel: 3, activation: silu}
    - global_avg_pool
    - dense: {units: 3}
optimizer: {type: adamw, lr: 0.02, weight_decay: 0.01}
schedule: {type: step, milestones: [2]}
train: {epochs: 4, batch_size: 3, precision: fp32, log_every: 1}
