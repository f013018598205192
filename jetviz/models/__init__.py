"""The paper's SwinV2-UNet, its checkpoints, and the rollouts and transforms that it makes."""
