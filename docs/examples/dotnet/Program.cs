// What a binding's CI would check. Arguments, all optional: M K N TILES.
using System.Diagnostics;
using Ipusim;

int[] size = args.Length == 4 ? [.. args.Select(int.Parse)] : [1024, 1536, 512, 1472];
await MultipliesMatrices(size[0], size[1], size[2], (uint)size[3]);
await CancelsAndRunsAgain();
await RecoversFromEveryFault();
ReportsGraphErrors();

// Most handles were never disposed: the finalizer thread releases them in its own order.
GC.Collect();
GC.WaitForPendingFinalizers();
Console.WriteLine("all checks passed");

static void Expect(bool holds, string what)
{
    if (!holds)
        throw new InvalidOperationException($"expected {what}");
}

static async Task<T> Throws<T>(Func<Task> action) where T : Exception
{
    try
    {
        await action();
    }
    catch (T exception)
    {
        return exception;
    }
    throw new InvalidOperationException($"expected a {typeof(T).Name}");
}

static async Task MultipliesMatrices(int m, int k, int n, uint tiles)
{
    Stopwatch watch = Stopwatch.StartNew();
    Product product = new(m, k, n, tiles);
    double built = watch.Elapsed.TotalSeconds;
    await product.Engine.RunAsync(Product.Once);
    double ran = watch.Elapsed.TotalSeconds - built;
    Expect(product.IsRight(), "the host's product");
    Console.WriteLine($"{m} x {k} by {k} x {n} on {tiles} tiles: right, {product.Engine.Query("cycles")} " +
                      $"cycles; built and loaded in {built:F2} s, ran in {ran:F2} s");
    product.Engine.Dispose();
}

static async Task CancelsAndRunsAgain()
{
    Product product = new(32, 32, 32, 8);
    using CancellationTokenSource source = new();
    Task run = product.Engine.RunAsync(Product.AlmostForEver, source.Token);
    await Task.Delay(100);
    Stopwatch watch = Stopwatch.StartNew();
    source.Cancel();
    OperationCanceledException cancelled = await Throws<OperationCanceledException>(() => run);
    Console.WriteLine($"cancelled in {watch.Elapsed.TotalMilliseconds:F1} ms");
    Expect(cancelled.CancellationToken == source.Token, "the token that cancelled");
    product.Engine.Load(product.Device);
    await product.Engine.RunAsync(Product.Once);
    Expect(product.IsRight(), "a right product after the cancellation");
}

static async Task RecoversFromEveryFault()
{
    Product product = new(32, 32, 32, 8);
    Dictionary<FaultCode, (Type, RecoveryAction)> expected = new()
    {
        [FaultCode.InvalidAddress] = (typeof(TileFaultException), RecoveryAction.IpuReset),
        [FaultCode.LinkDown] = (typeof(DeviceFailedException), RecoveryAction.LinkReset),
        [FaultCode.HostLinkDown] = (typeof(DeviceFailedException), RecoveryAction.PartitionReset),
        [FaultCode.MemoryFailure] = (typeof(DeviceFailedException), RecoveryAction.FullReset),
    };
    foreach (FaultCode code in Enum.GetValues<FaultCode>())
    {
        product.Engine.InjectFault(code, "product");
        RunException fault = await Throws<RunException>(() => product.Engine.RunAsync(Product.Once));
        Expect(fault.Code == code && fault.Details.Dump.Length > 0, $"{code} with a dump");
        if (expected.TryGetValue(code, out (Type, RecoveryAction) outcome))
        {
            Expect((fault.GetType(), fault.Recovery) == outcome, $"{outcome} for {code}");
            Console.WriteLine($"{code}: {fault.GetType().Name}, recovered by {fault.Recovery}");
        }
        product.Device.Reset(fault.Recovery);
        product.Engine.Load(product.Device);
    }
    await product.Engine.RunAsync(Product.Once);
    Expect(product.IsRight(), "a right product after the faults");
}

static void ReportsGraphErrors()
{
    using Device device = Device.Attach("gc200", 4);
    using Graph graph = Graph.For(device);
    graph.AddVariable(ElementType.Float, [1000, 1000], "large", tile: 3);
    try
    {
        graph.Compile(graph.AddSequence());
        Expect(false, "a graph that does not fit");
    }
    catch (TileMemoryException error)
    {
        Expect(error.Tile == 3 && error.BytesNeeded > 4_000_000, "the tile and its bytes");
    }
}

/// <summary>Streams two matrices in and their product out.</summary>
internal sealed class Product
{
    public const uint Once = 0, AlmostForEver = 1;

    private readonly int m, k, n;
    private readonly float[] a, b, c;

    public Device Device { get; }
    public Engine Engine { get; }

    public Product(int m, int k, int n, uint tiles)
    {
        (this.m, this.k, this.n) = (m, k, n);
        Device = Device.Attach("gc200", tiles);
        using Graph graph = Graph.For(Device);
        Tensor left = graph.AddVariable(ElementType.Float, [(ulong)m, (ulong)k], "a");
        Tensor right = graph.AddVariable(ElementType.Float, [(ulong)k, (ulong)n], "b");
        Sequence once = graph.AddSequence(), again = graph.AddSequence();
        once.Copy(graph.AddFifo("a", Direction.HostToDevice, left), left);
        once.Copy(graph.AddFifo("b", Direction.HostToDevice, right), right);
        Tensor result = once.MatMul(left, right, "product");
        once.Copy(result, graph.AddFifo("c", Direction.DeviceToHost, result));
        again.Repeat(uint.MaxValue, once);
        Engine = graph.Compile(once, again);
        Engine.Load(Device);
        (a, b, c) = (Engine.Connect("a", m * k), Engine.Connect("b", k * n), Engine.Connect("c", m * n));

        // Small integers keep every sum exact, whatever its order.
        Random random = new(1);
        foreach (float[] matrix in new[] { a, b })
            for (int i = 0; i < matrix.Length; i++)
                matrix[i] = random.Next(-8, 9);
    }

    /// <summary>Compares with the host, then clears the result for the next run.</summary>
    public bool IsRight()
    {
        float[] expected = new float[m * n];
        for (int row = 0; row < m; row++)
            for (int inner = 0; inner < k; inner++)
                for (int column = 0; column < n; column++)
                    expected[row * n + column] += a[row * k + inner] * b[inner * n + column];
        bool isRight = expected.SequenceEqual(c);
        Array.Clear(c);
        return isRight;
    }
}
