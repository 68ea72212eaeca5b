// Private arrays, structs, constant tables, unaligned vectors and pointers chosen at run time.
typedef struct {
    char tag;
    double weight;
    short pair[2];
    float3 place;
} Record;

typedef struct __attribute__((packed)) {
    uchar head;
    uint body;
} Packed;

constant int primes[] = {2, 3, 5, 7, 11, 13, 17, 19};
constant Record records[2] = {{'a', 0.5, {1, -2}, (float3)(1, 2, 3)}, {'b', -8, {3, -4}, (float3)(4, 5, 6)}};
constant char greeting[] = "warp speed";

Record heavier(Record record, int by) {
    record.weight += by;
    record.pair[by & 1] = by;
    return record;
}

void exchange(int* left, int* right) {
    const int kept = *left;
    *left = *right;
    *right = kept;
}

KERNEL {
    INPUTS;
    EXACT(primes[c % 8]);
    EXACT(greeting[id % 11]);
    const Record record = heavier(records[c & 1], id);
    EXACT(record.tag + record.pair[0] * record.pair[1]);
    SAME(record.weight + record.place.z);

    int sorted[8];
    for (int i = 0; i < 8; ++i) sorted[i] = (char)(c >> 8 * i);
    for (int i = 1; i < 8; ++i) {
        for (int j = i; j > 0 && sorted[j - 1] > sorted[j]; --j) exchange(sorted + j - 1, sorted + j);
    }
    for (int i = 0; i < 8; ++i) EXACT(sorted[i]);
    uchar counts[4][5] = {{1, 2}, {3}};
    for (int i = 0; i < 8; ++i) ++counts[sorted[i] & 3][(sorted[i] & 255) % 5];
    EXACT(counts[id % 4][id % 5]);
    union {
        ulong whole;
        ushort parts[4];
    } pun = {c};
    pun.parts[id % 4] = id;
    EXACT(pun.whole);

    global int* own = scratch + 64 * id;
    vstore3((int3)(a, b, c), 1, own);
    vstore8(vload8(0, sorted), 1, own + 1);
    EACH4(EXACT, vload4(0, own + 3));
    EACH4(EXACT, vload16(0, own).s9bdf);
    EXACT(vload2(id % 4, primes).y);
    EXACT(as_ulong(vload8(id, (global const uchar*)integers + 3)));
    global Record* stored = (global Record*)(own + 32);
    stored[1] = record;
    stored[0] = stored[1];
    EXACT(stored->pair[id & 1]);
    SAME(stored->place.y);
    EXACT(((global const Packed*)integers)[id].body);

    global const int* either = c & 2 ? own + 4 : (global const int*)integers + id;
    EXACT(*either);
    EXACT((own + c % 9) - scratch);
}
