# A starting point for a few hundred photos in classes of unequal sizes. docs/first_model.md goes through it.
# The weights are model.safetensors from https://huggingface.co/timm/resnet18.a1_in1k.
seed: 1
data:
  format: folder
  train: {path: ../data/my_photos}     # a folder for each class
  val_split: 0.2
  shape: [3, 224, 224]
  resize: 224
  normalize: {mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225]}
  sampling: balanced
  augment:
    - random_resized_crop: {scale: [0.5, 1]}
    - flip
    - trivial_augment: {interpolation: bilinear}
model: {preset: resnet18, weights: ../data/resnet18.safetensors}
loss: {cross_entropy: {label_smoothing: 0.1}}
optimizer: {type: adamw, lr: 1.0e-3, weight_decay: 0.05, decay_norm_and_bias: false}
schedule: {type: cosine, warmup_epochs: 2}
train: {epochs: 30, batch_size: 32, monitor: val_balanced_accuracy}
