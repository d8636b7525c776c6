# The ResNet-9 recipe with 30 epochs and cutout.
extends: fashion_resnet9.yaml
data:
  augment:
    - random_crop: {padding: 2}
    - flip
    - cutout: {size: 8}
schedule: {warmup_epochs: 3}
train: {epochs: 30}
