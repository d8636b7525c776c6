// A piece is the WIDTH (8, 4, 2 or 1) neighbouring channels that one aligned access moves: a whole chunk where the count
// of channels allows. Arithmetic is on float8 at any width, and the compiler drops the lanes that are never stored.
#include "common/chunks.cl"

#if WIDTH == 8
#define VECTOR(name) name##8
#define TO_EIGHT(type, lanes) (lanes)
#define FROM_EIGHT(eight) (eight)
typedef uint2 PackedBytes;
#elif WIDTH == 4
#define VECTOR(name) name##4
#define TO_EIGHT(type, lanes) (type##8)(lanes, lanes)
#define FROM_EIGHT(eight) (eight).s0123
typedef uint PackedBytes;
#elif WIDTH == 2
#define VECTOR(name) name##2
#define TO_EIGHT(type, lanes) (type##8)(lanes, lanes, lanes, lanes)
#define FROM_EIGHT(eight) (eight).s01
typedef ushort PackedBytes;
#else
#define VECTOR(name) name
#define TO_EIGHT(type, lanes) (type##8)(lanes)
#define FROM_EIGHT(eight) (eight).s0
typedef uchar PackedBytes;
#endif

// A byte for each of a piece's channels, such as a max pool's choices.
INLINE uint2 from_bytes(PackedBytes bytes) { return bytes; }

// A piece's channels in f32, as statistics and parameters are.
typedef VECTOR(float) Floats;
INLINE float8 from_floats(Floats floats) { return TO_EIGHT(float, floats); }

#if WIDTH == 1
#define LOAD_FLOATS(piece, from) from_floats((from)[piece])
#define STORE_FLOATS(values, piece, to) ((to)[piece] = FROM_EIGHT(values))
#else
#define LOAD_FLOATS(piece, from) from_floats(VECTOR(vload)(piece, from))
#define STORE_FLOATS(values, piece, to) VECTOR(vstore)(FROM_EIGHT(values), piece, to)
#endif

#if WIDTH == 8
typedef Chunk Piece;
INLINE float8 from_piece(Piece piece) { return from_chunk(piece); }
INLINE Piece to_piece(float8 values) { return to_chunk(values); }
#elif STORAGE_16_BITS
typedef VECTOR(ushort) Piece;
INLINE float8 from_piece(Piece piece) { return from_chunk(as_uint4(TO_EIGHT(ushort, piece))); }
INLINE Piece to_piece(float8 values) { return FROM_EIGHT(as_ushort8(to_chunk(values))); }
#else
typedef Floats Piece;
INLINE float8 from_piece(Piece piece) { return from_floats(piece); }
INLINE Piece to_piece(float8 values) { return FROM_EIGHT(values); }
#endif
