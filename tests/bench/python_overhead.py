"""Times `denoise` on a 1080p CUDA tensor against its kernels, and lists the copies that a profile shows."""

import statistics
import time

import torch
from torch.profiler import ProfilerActivity, profile

import pipeline

CALLS = 50


def measure(tensor: torch.Tensor, axes: str) -> None:
    seconds = []
    for _ in range(2 * CALLS):
        start = time.perf_counter()
        pipeline.denoise(tensor, axes=axes)  # type: ignore[attr-defined]
        torch.cuda.synchronize()
        seconds.append(time.perf_counter() - start)
    call = 1000 * statistics.median(seconds[CALLS:])
    print(f"{axes} {tensor.dtype}: {call:.3f} ms from the call until the stream is idle", flush=True)

    with profile(activities=[ProfilerActivity.CUDA]) as recording:
        for _ in range(CALLS):
            pipeline.denoise(tensor, axes=axes)  # type: ignore[attr-defined]
            torch.cuda.synchronize()
    events = [event for event in recording.events() if event.device_type == torch.autograd.DeviceType.CUDA]
    copies = [event.name for event in events if event.name.startswith("Memcpy")]
    # Packing and unpacking the tensor counts against the module.
    kernels = sum(event.device_time for event in events if "strided_copy" not in event.name) / 1000 / CALLS
    print(f"  {kernels:.3f} ms in the stage's kernels, so {call - kernels:.3f} ms more")
    print(f"  {len(events) // CALLS} launches a call; {len(copies)} copies in all {sorted(set(copies))}")


if __name__ == "__main__":
    print(torch.cuda.get_device_name())
    picture = torch.rand(1, 3, 1080, 1920, device="cuda")
    measure(picture, "NCYX")
    measure((picture[0].permute(1, 2, 0) * 255).byte().contiguous(), "YXC")
