kernel void add(global uint *data, uint value) { data[get_global_id(0)] += value; }

kernel void set(global uint *data, uint value) { data[get_global_id(0)] = value; }

kernel void mix8(global uint *total, global const uint *a, global const uint *b,
                 global const uint *c, uint i, uint j, uint k, uint l) {
    *total += *a * i + *b * j + *c * k + l;
}

// Each round needs the last one's result, so the time is proportional to `rounds`.
kernel void spin(global uint *result, uint rounds) {
    uint state = 1;
    for (uint round = 0; round < rounds; round++) state = (state ^ state >> 7) * 2654435761u + round;
    *result = state;
}
