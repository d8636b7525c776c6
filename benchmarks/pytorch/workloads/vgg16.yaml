data: {format: synthetic, shape: [3, 224, 224], classes: 1000}
model:
  preset: vgg16
optimizer: {type: sgd, lr: 0.01, momentum: 0.9, weight_decay: 5.0e-4}
train: {epochs: 1, batch_size: 256}
