import pytest
import torch

from nmt_gru.model.int8 import Int8Product


@pytest.mark.parametrize("with_bias", [False, True])
def test_a_product_is_within_its_rounding_whatever_the_size_of_other_rows(with_bias):
    torch.manual_seed(0)
    weight = torch.randn(50, 70) * torch.logspace(-3, 3, 50)[:, None]
    v = torch.randn(9, 70) * torch.logspace(-3, 3, 9)[:, None]
    v[4] = weight[7] = 0
    bias = weight[:, 0] * 1e-3 if with_bias else None
    exact = torch.nn.functional.linear(v, weight, bias)
    bound = 0.005 * v.norm(dim=1, keepdim=True) * weight.norm(dim=1)
    product = Int8Product(weight, bias)
    assert ((product(v) - exact).abs() <= bound).all()
    assert torch.equal(product(v[2:3, None])[:, 0], product(v)[2:3])
    assert ((product.add_to(exact.clone(), v) - 2 * exact).abs() <= bound).all()
