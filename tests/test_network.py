import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional as F
from transformers import Swinv2Config
from transformers.models.swinv2.modeling_swinv2 import Swinv2Layer, Swinv2PatchMerging

from jetviz.models import frozen
from jetviz.models.jetcast import build_network
from jetviz.models.swin import SwinBlock, WindowAttention
from jetviz.models.unet import Architecture, PatchExpand, PatchMerge, SwinUNet, Unpatch


def scrambled(module):
    torch.manual_seed(0)
    for parameter in module.parameters():
        torch.nn.init.normal_(parameter, std=0.3)
    return module.eval().requires_grad_(False)


@pytest.mark.parametrize("shifted", [False, True])
@pytest.mark.parametrize("size", [(8, 8), (16, 12)])
def test_a_block_equals_hugging_faces_swinv2(shifted, size):
    theirs = scrambled(Swinv2Layer(Swinv2Config(window_size=4), 24, size, 3, shift_size=2 * shifted))
    ours = SwinBlock(24, 3, 4, shifted).requires_grad_(False)
    ours.attention = WindowAttention(24, 3, 4, bias_width=512)
    inner = theirs.attention.self
    ours.attention.qkv.weight.data = torch.cat([inner.query.weight, inner.key.weight, inner.value.weight])
    ours.attention.query_bias, ours.attention.value_bias = inner.query.bias, inner.value.bias
    ours.attention.log_scale, ours.attention.position = inner.logit_scale, inner.continuous_position_bias_mlp
    ours.attention.out, ours.mlp[0], ours.mlp[2] = (
        theirs.attention.output.dense,
        theirs.intermediate.dense,
        theirs.output.dense,
    )
    ours.attention_norm, ours.mlp_norm = theirs.layernorm_before, theirs.layernorm_after
    tokens = torch.randn(2, *size, 24)
    torch.testing.assert_close(ours(tokens).flatten(1, 2), theirs(tokens.flatten(1, 2), size)[0], atol=1e-4, rtol=1e-4)


def test_merging_equals_hugging_faces():
    theirs, ours = scrambled(Swinv2PatchMerging((8, 4), 6)), PatchMerge(6)
    # They stack a group's tokens by column, and we by row.
    ours.linear.weight.data = theirs.reduction.weight.view(12, 2, 2, 6).transpose(1, 2).flatten(1)
    ours.norm = theirs.norm
    tokens = torch.randn(2, 8, 4, 6)
    torch.testing.assert_close(ours(tokens).flatten(1, 2), theirs(tokens.flatten(1, 2), (8, 4)))


def test_expanding_is_a_pixel_shuffle():
    expand, tokens = scrambled(PatchExpand(8)), torch.randn(2, 3, 5, 8)
    by_channel = expand.linear(tokens).unflatten(3, (4, -1)).transpose(3, 4).flatten(3)
    torch.testing.assert_close(expand(tokens), F.pixel_shuffle(by_channel.permute(0, 3, 1, 2), 2).permute(0, 2, 3, 1))


def test_the_folded_unpatch_equals_the_papers_two_steps():
    head, tokens = scrambled(Unpatch(8, 3, 4)), torch.randn(2, 5, 3, 8)
    expected = head.conv(F.pixel_shuffle(head.expand(tokens).permute(0, 3, 1, 2), 4))
    torch.testing.assert_close(head(tokens), expected, atol=1e-4, rtol=1e-4)


@given(st.integers(1, 140), st.integers(1, 70))
def test_any_image_size_works_and_samples_stay_apart(rows, columns):
    network = scrambled(SwinUNet(Architecture(2, 3, 8, timed=True, width=4, head_width=4)))
    images, source, step = torch.randn(2, 2, rows, columns), torch.randn(2, 8), torch.ones(2, 1)
    output = network(images, source, step)
    assert output.shape == (2, 3, rows, columns)
    torch.testing.assert_close(output[1:], network(images[1:], source[1:], step[1:]), atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("half", [False, True])
@pytest.mark.parametrize("extras", [{}, {"frames": 2, "warp": True, "refine": 8, "noise": 2}])
def test_a_frozen_network_equals_its_original(half, extras, monkeypatch):
    if half and not frozen.has_fast_bfloat16(torch.device("cpu")):
        pytest.skip("needs bfloat16")
    monkeypatch.setattr(frozen, "has_fast_bfloat16", lambda device: half)
    torch.manual_seed(0)
    network = build_network(Architecture(4, 2, 3, timed=True, width=16, head_width=8, **extras)).requires_grad_(False)
    for parameter in network.parameters():
        parameter.add_(0.05 * torch.randn_like(parameter))
    inputs = torch.randn(2, 4 + extras.get("noise", 0), 130, 70), torch.randn(2, 3), torch.ones(2, 1)
    with torch.inference_mode():
        expected, actual = network(*inputs), frozen.freeze(network)(*inputs)
    assert (actual - expected).std() < (0.03 if half else 1e-5) * expected.std()
