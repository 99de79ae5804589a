// A small managed API over the native handles.
using System.Runtime.InteropServices;
using static Ipusim.Errors;
using static Ipusim.Native;

namespace Ipusim;

public sealed class Device : IpuHandle
{
    public static Device Attach(string profile, uint tiles)
    {
        if (ipusim_abi_version() < 1)
            throw new NotSupportedException("libipusim is too old");
        Check(ipusim_device_acquire(profile, tiles, out Device device, out nint error), error);
        Check(ipusim_device_attach(device, out error), error);
        return device;
    }

    public void Reset(RecoveryAction action) =>
        Check(ipusim_device_reset(this, action, out nint error), error);
}

public sealed class Tensor : IpuHandle;

public sealed class Fifo : IpuHandle;

internal sealed class RunHandle : IpuHandle;

public sealed class Graph : IpuHandle
{
    public static Graph For(Device device)
    {
        Check(ipusim_graph_create(device, out Graph graph, out nint error), error);
        return graph;
    }

    /// <summary>On one tile, or spread over all of them.</summary>
    public Tensor AddVariable(ElementType type, ReadOnlySpan<ulong> shape, string name, uint? tile = null)
    {
        Check(ipusim_graph_add_variable(
            this, type, shape, (uint)shape.Length, name, out Tensor tensor, out nint error), error);
        Check(tile is uint only ? ipusim_tensor_set_tile(tensor, only, out error)
                                : ipusim_tensor_map_linearly(tensor, 0, 0, out error), error);
        return tensor;
    }

    public Fifo AddFifo(string name, Direction direction, Tensor like)
    {
        Check(ipusim_tensor_describe(
            like, out ElementType type, 0, 0, out ulong elements, out nint error), error);
        Check(ipusim_graph_add_fifo(this, name, direction, type, elements, out Fifo fifo, out error), error);
        return fifo;
    }

    public Sequence AddSequence()
    {
        Check(ipusim_program_create(this, out Sequence sequence, out nint error), error);
        return sequence;
    }

    public Engine Compile(params Sequence[] programs)
    {
        nint[] handles = [.. programs.Select(program => program.DangerousGetHandle())];
        Status status = ipusim_engine_compile(
            this, handles, (uint)handles.Length, 0, out Engine engine, out nint error);
        GC.KeepAlive(programs);
        Check(status, error);
        return engine;
    }
}

public sealed class Sequence : IpuHandle
{
    public void Copy(Fifo from, Tensor to) =>
        Check(ipusim_program_copy_in(this, from, to, 0, out nint error), error);

    public void Copy(Tensor from, Fifo to) =>
        Check(ipusim_program_copy_out(this, from, to, 0, out nint error), error);

    public void Repeat(uint count, Sequence body) =>
        Check(ipusim_program_repeat(this, count, body, out nint error), error);

    public Tensor MatMul(Tensor a, Tensor b, string name)
    {
        Check(ipusim_op_matmul(this, a, b, 0, name, out Tensor product, out nint error), error);
        return product;
    }
}

public sealed class Engine : IpuHandle
{
    private const uint AnyTile = uint.MaxValue;

    // Rings stay the caller's memory, so they live, pinned, as long as the engine.
    private readonly Dictionary<string, float[]> rings = [];

    private sealed record PendingRun(Engine Engine, TaskCompletionSource Source, CancellationToken Token);

    public void Load(Device device) => Check(ipusim_engine_load(this, device, 0, out nint error), error);

    public float[] Connect(string fifo, int elements)
    {
        float[] ring = GC.AllocateArray<float>(elements, pinned: true);
        nint address = Marshal.UnsafeAddrOfPinnedArrayElement(ring, 0);
        Check(ipusim_engine_connect_ring(
            this, fifo, address, (ulong)elements * sizeof(float), 0, out nint error), error);
        return rings[fifo] = ring;
    }

    public ulong Query(string name)
    {
        Check(ipusim_engine_query(this, name, out ulong value, out nint error), error);
        return value;
    }

    public void InjectFault(FaultCode code, string step) =>
        Check(ipusim_engine_inject_fault(this, code, AnyTile, step, 0, out nint error), error);

    public async Task RunAsync(uint program, CancellationToken token = default)
    {
        token.ThrowIfCancellationRequested();
        TaskCompletionSource source = new(TaskCreationOptions.RunContinuationsAsynchronously);
        using RunHandle run = Start(program, new PendingRun(this, source, token));
        using (token.Register(() => ipusim_task_cancel(run, 0)))
            await source.Task.ConfigureAwait(false);
    }

    private unsafe RunHandle Start(uint program, PendingRun pending)
    {
        GCHandle root = GCHandle.Alloc(pending);
        Status status = ipusim_engine_run_async(
            this, program, &Complete, GCHandle.ToIntPtr(root), out RunHandle run, out nint error);
        if (status != Status.Ok)
            root.Free();
        Check(status, error);
        return run;
    }

    [UnmanagedCallersOnly]
    private static void Complete(nint user, Status status, nint error)
    {
        GCHandle root = GCHandle.FromIntPtr(user);
        PendingRun pending = (PendingRun)root.Target!;
        root.Free();
        if (status == Status.Ok)
            pending.Source.SetResult();
        else if (status == Status.Cancelled)
            pending.Source.SetCanceled(pending.Token);
        else
            pending.Source.SetException(ToException(status, error));
    }
}
