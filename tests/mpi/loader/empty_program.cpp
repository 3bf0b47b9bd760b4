// It is linked in each way that weft-exec must refuse.
int main() { return 0; }
