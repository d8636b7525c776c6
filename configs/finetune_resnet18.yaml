# Fine-tunes an ImageNet ResNet-18 on your own class folders. The head is made anew for their number of classes.
# The weights are model.safetensors from https://huggingface.co/timm/resnet18.a1_in1k; torchvision's work too.
#   convoy train configs/finetune_resnet18.yaml --set model.weights=model.safetensors \
#     --set data.train.path=photos/train --set data.val.path=photos/val
seed: 1
data:
  format: folder
  train: {path: ../data/photos/train}
  val: {path: ../data/photos/val}
  shape: [3, 224, 224]
  resize: 256
  normalize: {mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225]}
  augment:
    - random_resized_crop: {scale: [0.5, 1]}
    - flip
model: {preset: resnet18, weights: ../data/resnet18.safetensors}
optimizer: {type: adamw, lr: 1.0e-3, weight_decay: 0.01}
schedule: {type: cosine, warmup_epochs: 0.5}
train: {epochs: 5, batch_size: 64}
