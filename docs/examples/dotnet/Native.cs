// The part of libipusim's C ABI that this client calls.
using System.Runtime.InteropServices;

namespace Ipusim;

public enum Status
{
    Ok, InvalidArgument, InvalidInput, DoesNotFit, ProgramFailed, DeviceFailed, Cancelled,
    TimedOut, IoError, NoMemory, Unimplemented, InternalError,
}

public enum RecoveryAction { None, IpuReset, LinkReset, PartitionReset, FullReset }

public enum ElementType { Float, Half, Int32, UInt32, Int8, UInt8, Int16, UInt16, Bool }

public enum Direction { HostToDevice, DeviceToHost }

public enum FaultCode
{
    Unknown = 1, Trap, FpInvalidOperation, FpDivideByZero, FpOverflow, MemoryConflict,
    ExchangeConfiguration, InvalidAddress, InvalidOperand, InvalidPc, InvalidInstruction,
    ExchangeError, MemoryError, SoftError, LinkDown, HostLinkDown, HostSyncTimeout, MemoryFailure,
}

/// <summary>Any handle. The finalizer thread may release them, in any order.</summary>
public abstract class IpuHandle() : SafeHandle(0, ownsHandle: true)
{
    public override bool IsInvalid => handle == 0;

    protected override bool ReleaseHandle()
    {
        Native.ipusim_release(handle);
        return true;
    }
}

internal static unsafe partial class Native
{
    // The soname, which fixes the major version of the ABI.
    private const string Library = "libipusim.so.1";
    private const StringMarshalling Utf8 = StringMarshalling.Utf8;

    [LibraryImport(Library)] internal static partial uint ipusim_abi_version();
    [LibraryImport(Library)] internal static partial void ipusim_release(nint handle);

    // The strings belong to the error, so they come back as pointers and are copied.
    [LibraryImport(Library)] internal static partial nint ipusim_error_class(nint error);
    [LibraryImport(Library)] internal static partial nint ipusim_error_message(nint error);
    [LibraryImport(Library)] internal static partial nint ipusim_error_dump(nint error);
    [LibraryImport(Library)] internal static partial RecoveryAction ipusim_error_recovery(nint error);
    [LibraryImport(Library)] internal static partial nint ipusim_error_field_name(nint error, uint index);
    [LibraryImport(Library)]
    internal static partial int ipusim_error_field(nint error, nint name, out long value);

    [LibraryImport(Library, StringMarshalling = Utf8)]
    internal static partial Status ipusim_device_acquire(
        string profile, uint tiles, out Device device, out nint error);
    [LibraryImport(Library)]
    internal static partial Status ipusim_device_attach(Device device, out nint error);
    [LibraryImport(Library)]
    internal static partial Status ipusim_device_reset(
        Device device, RecoveryAction action, out nint error);

    [LibraryImport(Library)]
    internal static partial Status ipusim_graph_create(Device device, out Graph graph, out nint error);
    [LibraryImport(Library, StringMarshalling = Utf8)]
    internal static partial Status ipusim_graph_add_variable(
        Graph graph, ElementType type, ReadOnlySpan<ulong> shape, uint rank, string name,
        out Tensor tensor, out nint error);
    [LibraryImport(Library, StringMarshalling = Utf8)]
    internal static partial Status ipusim_graph_add_fifo(
        Graph graph, string name, Direction direction, ElementType type, ulong elements,
        out Fifo fifo, out nint error);
    [LibraryImport(Library)]
    internal static partial Status ipusim_tensor_describe(
        Tensor tensor, out ElementType type, nint rank, nint shape, out ulong elements,
        out nint error);
    [LibraryImport(Library)]
    internal static partial Status ipusim_tensor_set_tile(Tensor tensor, uint tile, out nint error);
    [LibraryImport(Library)]
    internal static partial Status ipusim_tensor_map_linearly(
        Tensor tensor, ulong leastPerTile, ulong grain, out nint error);

    [LibraryImport(Library)]
    internal static partial Status ipusim_program_create(
        Graph graph, out Sequence program, out nint error);
    [LibraryImport(Library)]
    internal static partial Status ipusim_program_copy_in(
        Sequence program, Fifo from, Tensor to, nint index, out nint error);
    [LibraryImport(Library)]
    internal static partial Status ipusim_program_copy_out(
        Sequence program, Tensor from, Fifo to, nint index, out nint error);
    [LibraryImport(Library)]
    internal static partial Status ipusim_program_repeat(
        Sequence program, uint count, Sequence body, out nint error);
    [LibraryImport(Library, StringMarshalling = Utf8)]
    internal static partial Status ipusim_op_matmul(
        Sequence program, Tensor a, Tensor b, nint options, string name, out Tensor result,
        out nint error);

    [LibraryImport(Library)]
    internal static partial Status ipusim_engine_compile(
        Graph graph, ReadOnlySpan<nint> programs, uint count, nint options, out Engine engine,
        out nint error);
    [LibraryImport(Library)]
    internal static partial Status ipusim_engine_load(
        Engine engine, Device device, nint options, out nint error);
    [LibraryImport(Library, StringMarshalling = Utf8)]
    internal static partial Status ipusim_engine_connect_ring(
        Engine engine, string name, nint ring, ulong bytes, int mode, out nint error);
    [LibraryImport(Library, StringMarshalling = Utf8)]
    internal static partial Status ipusim_engine_query(
        Engine engine, string name, out ulong value, out nint error);
    [LibraryImport(Library, StringMarshalling = Utf8)]
    internal static partial Status ipusim_engine_inject_fault(
        Engine engine, FaultCode code, uint tile, string? step, ulong cycle, out nint error);
    [LibraryImport(Library)]
    internal static partial Status ipusim_engine_run_async(
        Engine engine, uint program, delegate* unmanaged<nint, Status, nint, void> completion,
        nint user, out RunHandle run, out nint error);
    [LibraryImport(Library)]
    internal static partial Status ipusim_task_cancel(RunHandle run, nint error);
}
