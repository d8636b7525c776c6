# ResNet-50 as it is trained today: longer, with stronger augmentation, smoothed labels and an average of the weights.
# It follows the outline of torchvision's second recipe. Its accuracy has not been measured with Convoy.
extends: imagenet_resnet50.yaml
data:
  resize: 232
  augment:
    - random_resized_crop
    - flip
    - trivial_augment: {interpolation: bilinear}
    - random_erasing: {p: 0.1}
    - mixup: {alpha: 0.2}
    - cutmix: {alpha: 1}
loss: {cross_entropy: {label_smoothing: 0.1}}
optimizer: {lr: 0.5, weight_decay: 2.0e-5, decay_norm_and_bias: false}
schedule: {type: cosine, warmup_epochs: 5}
train: {epochs: 300, batch_size: 1024, micro_batch: 128, ema: 0.9999}
