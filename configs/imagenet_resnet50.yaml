# The standard 90-epoch ResNet-50 recipe. data/imagenet/train and val, at the project's root, hold a folder for each class.
# The published results normalise over 32 images at a time, on eight devices; train.micro_batch: 32 does so on any number.
seed: 1
data:
  format: folder
  train: {path: ../data/imagenet/train}
  val: {path: ../data/imagenet/val}
  shape: [3, 224, 224]
  resize: 256
  normalize: {mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225]}
  augment:
    - random_resized_crop
    - flip
model: {preset: resnet50}
optimizer: {type: sgd, lr: 0.1, momentum: 0.9, weight_decay: 1.0e-4}
schedule: {type: step, milestones: [30, 60], gamma: 0.1}
train: {epochs: 90, batch_size: 256}
