// Drives shim.cpp. Arguments: the model of docs/examples/train, and optionally M K N TILES.
using System.Runtime.InteropServices;

uint[] size = args.Length == 5 ? [.. args[1..].Select(uint.Parse)] : [1024, 1536, 512, 1472];
DiscoversDevices();
Multiplies(size[0], size[1], size[2], size[3], _ => { });
Multiplies(8, 16, 4, 4, Cancels);
Multiplies(8, 16, 4, 4, RecoversFromAFault);
RunsAndTrainsAModel(args[0]);
Console.WriteLine("the shim passed all checks");

static void Expect(bool holds, string what)
{
    if (!holds)
        throw new InvalidOperationException($"expected {what}; the last error was: {Shim.Message}");
}

static void Succeeds(Status status) => Expect(status == Status.Ok, "success");

// Small integers, whose products and sums are exact in float.
static float[] Numbers(uint count, int seed)
{
    Random random = new(seed);
    return [.. Enumerable.Range(0, (int)count).Select(_ => (float)random.Next(-4, 5))];
}

static void DiscoversDevices()
{
    Succeeds(Shim.shim_discover(4, out uint devices, out uint tiles));
    Expect(devices == 16 && tiles == 4 * 1472, "16 devices of four IPUs");
}

// Checks every seventh row, after whatever `first` does to the engine.
static void Multiplies(uint m, uint k, uint n, uint tiles, Action<nint> first)
{
    float[] a = Numbers(m * k, 1), b = Numbers(k * n, 2), c = new float[m * n];
    Succeeds(Shim.shim_product_create(m, k, n, tiles, out nint product));
    first(product);
    Succeeds(Shim.shim_multiply(product, a, b, c));
    Shim.shim_product_destroy(product);
    for (uint row = 0; row < m; row += 7)
        for (uint column = 0; column < n; column++)
        {
            float sum = 0;
            for (uint i = 0; i < k; i++)
                sum += a[row * k + i] * b[i * n + column];
            Expect(c[row * n + column] == sum, "the host's product");
        }
}

static void Cancels(nint product)
{
    using ManualResetEventSlim begun = new();
    Shim.Callback signal = begun.Set;
    Task<Status> run = Task.Run(() => Shim.shim_spin(product, signal));
    Expect(begun.Wait(TimeSpan.FromMinutes(1)), "the run to begin");
    Succeeds(Shim.shim_cancel(product));
    Expect(run.Result == Status.ApplicationError, "the run to be stopped");
    GC.KeepAlive(signal);
    Succeeds(Shim.shim_recover(product));
}

static void RecoversFromAFault(nint product)
{
    Succeeds(Shim.shim_plant_fault(product));
    Status status = Shim.shim_multiply(product, new float[8 * 16], new float[16 * 4], new float[8 * 4]);
    Expect(status == Status.RecoverableError, "a recoverable error");
    Expect(Shim.RecoveryAction == "IPU_RESET", $"IPU_RESET, not {Shim.RecoveryAction}");
    Succeeds(Shim.shim_recover(product));
}

static float MeanSize(string model, float[] x)
{
    float[] y = new float[8 * 3];
    Succeeds(Shim.shim_infer(model, x, 8, 2, y, 3));
    return y.Average(Math.Abs);
}

static void RunsAndTrainsAModel(string model)
{
    float[] scores = new float[3], byNumPy = [-1.39173783f, 0.12035971f, 0.47791796f];
    Succeeds(Shim.shim_infer(model, [1, -2], 1, 2, scores, 3));
    Expect(scores.Zip(byNumPy).All(pair => Math.Abs(pair.First - pair.Second) < 1e-5), "NumPy's scores");

    float[] x = Numbers(8 * 2, 3), losses = new float[3];
    float before = MeanSize(model, x);
    string trained = Path.GetTempFileName();
    foreach (Optimiser optimiser in Enum.GetValues<Optimiser>())
    {
        Succeeds(Shim.shim_train(model, optimiser, 0.005f, x, 8, 2, losses, losses.Length, trained));
        Expect(Math.Abs(losses[0] - before) < 1e-4, "the first loss to be that of inference");
        Expect(losses[2] < losses[0] && MeanSize(trained, x) < losses[2], $"{optimiser} to learn");
    }
    File.Delete(trained);
    Expect(Shim.shim_infer("absent.onnx", x, 8, 2, losses, 3) == Status.Failed, "a failure");
    Expect(Shim.Message.Contains("absent.onnx"), "the missing file's name");
}

enum Status { Ok, Failed, ApplicationError, RecoverableError }

enum Optimiser { Sgd, Adam, Lamb }

static class Shim
{
    public delegate void Callback();

    public static string Message => Marshal.PtrToStringUTF8(shim_message())!;
    public static string RecoveryAction => Marshal.PtrToStringUTF8(shim_recovery_action())!;

    [DllImport("shim")] static extern nint shim_message();
    [DllImport("shim")] static extern nint shim_recovery_action();
    [DllImport("shim")] public static extern Status shim_discover(uint ipus, out uint devices, out uint tiles);
    [DllImport("shim")] public static extern Status shim_product_create(uint m, uint k, uint n, uint tiles, out nint product);
    [DllImport("shim")] public static extern void shim_product_destroy(nint product);
    [DllImport("shim")] public static extern Status shim_multiply(nint product, float[] a, float[] b, [Out] float[] c);
    [DllImport("shim")] public static extern Status shim_spin(nint product, Callback begun);
    [DllImport("shim")] public static extern Status shim_cancel(nint product);
    [DllImport("shim")] public static extern Status shim_plant_fault(nint product);
    [DllImport("shim")] public static extern Status shim_recover(nint product);
    [DllImport("shim")] public static extern Status shim_infer(string path, float[] x, int rows, int columns, [Out] float[] y, int classes);
    [DllImport("shim")]
    public static extern Status shim_train(string path, Optimiser optimiser, float rate, float[] x, int rows, int columns,
                                           [Out] float[] losses, int steps, string trainedPath);
}
