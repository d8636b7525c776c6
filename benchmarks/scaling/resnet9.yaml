data: {format: synthetic, shape: [3, 32, 32], classes: 10}
model: {preset: resnet9}
optimizer: {type: sgd, lr: 0.01, momentum: 0.9, weight_decay: 5.0e-4}
train: {epochs: 1, batch_size: 32}
