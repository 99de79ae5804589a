int weigh(int value, int weight) { return value * weight + 1; }
