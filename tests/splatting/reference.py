"""Gaussian splatting in plain torch: every Gaussian against every pixel, with autograd."""

import torch


def rotations(quaternions):
    w, *vector = torch.nn.functional.normalize(quaternions, dim=-1).unbind(-1)
    vector = torch.stack(vector, -1)[:, None]
    basis = torch.eye(3, dtype=vector.dtype).expand(len(w), 3, 3)
    twice = 2 * torch.linalg.cross(vector, basis)
    return (basis + w[:, None, None] * twice + torch.linalg.cross(vector, twice)).mT


def harmonics(directions):
    """[G, 16], from the tabulated real spherical harmonics."""
    x, y, z = torch.nn.functional.normalize(directions, dim=-1).unbind(-1)
    bands = [
        [0.28209479177 + 0 * x],
        [-0.48860251190 * y, 0.48860251190 * z, -0.48860251190 * x],
        [1.09254843059 * x * y, -1.09254843059 * y * z, 0.31539156525 * (3 * z * z - 1)],
        [-1.09254843059 * x * z, 0.54627421530 * (x * x - y * y)],
        [-0.59004358993 * y * (3 * x * x - y * y), 2.89061144264 * x * y * z],
        [-0.45704579946 * y * (5 * z * z - 1), 0.37317633259 * z * (5 * z * z - 3)],
        [-0.45704579946 * x * (5 * z * z - 1), 1.44530572132 * z * (x * x - y * y)],
        [-0.59004358993 * x * (x * x - 3 * y * y)],
    ]
    return torch.stack([term for band in bands for term in band], -1)


def render(parameters, camera, pose, near, dilation):
    """[H, W, 5]: red, green, blue, depth and 1, each weighted by visibility."""
    pose = torch.as_tensor(pose, dtype=parameters.dtype)
    depths = ((parameters[:, :3] - pose[:3, 3]) @ pose[:3, 2]).detach()
    order = depths.argsort(stable=True)
    parameters = parameters[order[depths[order] > near]]
    offsets = parameters[:, :3] - pose[:3, 3]
    x, y, z = (offsets @ pose[:3, :3]).unbind(-1)

    width, height, fx, fy, cx, cy = camera
    u, v = fx * x / z + cx, fy * y / z + cy
    held_u, held_v = u.clamp(-0.15 * width, 1.15 * width), v.clamp(-0.15 * height, 1.15 * height)
    rows = [fx / z, 0 * z, (cx - held_u) / z, 0 * z, fy / z, (cy - held_v) / z]
    axes = rotations(parameters[:, 6:10]) * parameters[:, None, 3:6].exp()
    spread = torch.stack(rows, -1).reshape(-1, 2, 3) @ pose[:3, :3].T @ axes
    inverse = (spread @ spread.mT + dilation * torch.eye(2)).inverse()

    du = u - (torch.arange(width) + 0.5)[None, :, None]  # [1, W, G]
    dv = v - (torch.arange(height) + 0.5)[:, None, None]  # [H, 1, G]
    power = inverse[:, 0, 0] * du**2 + 2 * inverse[:, 0, 1] * du * dv + inverse[:, 1, 1] * dv**2
    alpha = (parameters[:, 10].sigmoid() * torch.exp(-power / 2)).clamp(max=0.999)
    alpha = alpha * (alpha >= 1 / 255)
    after = (1 - alpha).cumprod(-1)
    weights = alpha * after / (1 - alpha) * (after > 1e-4)

    coefficients = parameters[:, 11:].unflatten(1, (-1, 3))
    basis = harmonics(offsets)[:, : coefficients.shape[1], None]
    colours = ((basis * coefficients).sum(1) + 0.5).clamp(min=0)
    return weights @ torch.cat([colours, z[:, None], torch.ones_like(z)[:, None]], -1)
