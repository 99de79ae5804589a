// ipusim's errors as typed exceptions.
using System.Runtime.InteropServices;

namespace Ipusim;

public sealed record ErrorDetails(
    Status Status, string Class, string Message, RecoveryAction Recovery, string Dump,
    IReadOnlyDictionary<string, long> Fields);

public class IpuException(ErrorDetails details) : Exception(details.Message)
{
    public ErrorDetails Details { get; } = details;
}

public sealed class GraphException(ErrorDetails details) : IpuException(details);

public sealed class TileMemoryException(ErrorDetails details) : IpuException(details)
{
    public long Tile => Details.Fields["tile"];
    public long BytesNeeded => Details.Fields["bytes_needed"];
}

/// <summary>A run failed. After <see cref="Recovery"/> the device can be loaded again.</summary>
public class RunException(ErrorDetails details) : IpuException(details)
{
    public RecoveryAction Recovery => Details.Recovery;
    public FaultCode? Code => Details.Fields.TryGetValue("code", out long code) ? (FaultCode)code : null;
}

public sealed class TileFaultException(ErrorDetails details) : RunException(details);

public sealed class DeviceFailedException(ErrorDetails details) : RunException(details);

internal static class Errors
{
    private static string Text(nint pointer) => Marshal.PtrToStringUTF8(pointer) ?? "";

    /// <summary>Copies the error, which stays the caller's.</summary>
    internal static IpuException ToException(Status status, nint error)
    {
        Dictionary<string, long> fields = [];
        for (uint index = 0; Native.ipusim_error_field_name(error, index) is not 0 and nint name; index++)
        {
            Native.ipusim_error_field(error, name, out long value);
            fields[Text(name)] = value;
        }
        ErrorDetails details = new(
            status, Text(Native.ipusim_error_class(error)), Text(Native.ipusim_error_message(error)),
            Native.ipusim_error_recovery(error), Text(Native.ipusim_error_dump(error)), fields);
        return status switch
        {
            Status.InvalidInput => new GraphException(details),
            Status.DoesNotFit => new TileMemoryException(details),
            Status.ProgramFailed => new TileFaultException(details),
            Status.DeviceFailed => new DeviceFailedException(details),
            _ when details.Recovery != RecoveryAction.None => new RunException(details),
            _ => new IpuException(details),
        };
    }

    internal static void Check(Status status, nint error)
    {
        if (status == Status.Ok)
            return;
        IpuException exception = ToException(status, error);
        Native.ipusim_release(error);
        throw exception;
    }
}
