// Pascal's 64-bit instructions.
#include <algorithm>
#include <array>

#include "machine/sass/opcodes.hpp"

namespace perfcast::machine::sass {
namespace pascal {
namespace {

using namespace role;  // NOLINT(google-build-using-namespace): the rows would be unreadable

// These only push an address on the warp's stack.
constexpr Role push{.pipe = Pipe::control, .has_guard = false};
constexpr Role push_and_call{.pipe = Pipe::control, .has_guard = false, .flow = Flow::call};

// clang-format off
constexpr auto fragments = std::to_array<Fragment>({
    // The top bits say whether the second source is an immediate, a constant or a register, or the third a constant.
    {"k", "c34[ w20:14 ]"},
    {"b", "{60 ,,,x,$k,{59 r39,r20}}"},
    {"c", "{60 ,,,r39,r39,{59 $k,r39}}"},
    {"half", "{55 n20:9,$k}"},
    {"d", "=r0 {47 ,=cc}"},
    {"long", "=r0 {52 ,=cc}"},

    {"signed", "{48 .U32,}"},
    {"order", "{49 .F,.LT,.EQ,.LE,.GT,.NE,.GE,.T}"},
    {"forder", "{48 .F,.LT,.EQ,.LE,.GT,.NE,.GE,.NUM,.NAN,.LTU,.EQU,.LEU,.GTU,.NEU,.GEU,.T}"},
    {"join", "{45 .AND,.OR,.XOR}"},
    {"converted", "=r0*{8 1,1,1,2} {47 ,_=cc} $b*{10 1,1,1,2}"},
    {"if", "{0 cc,cc,cc,cc,cc,cc,cc,cc,cc,cc,cc,cc,cc,cc,cc,}"},

    {"size", "{48 .U8,.S8,.U16,.S16,,.64,.128,.128}"},
    {"generic", "{52 ,.E}{53 .U8,.S8,.U16,.S16,,.64,.128,.128}"},
    {"near", "[ r8 i20:24 ]"},
    {"far", "[ r8*{45 1,2} i20:24 ]"},
    {"op", "{52 .ADD,.MIN,.MAX,.INC,.DEC,.AND,.OR,.XOR,.EXCH}"},
    {"channels", "#{31 4,4,4,8,4,8,8,12,4,8,8,12,8,12,12,16}"},
    {"sample", "$channels =r0* r8*{28 1,2,2,3,3,4,3,4} r20"},
    {"texels", "{z28 =r0*2 =r28*{52 1,2} #{52 12,16},=r0*{52 1,2} #{52 4,8}}"},
    {"surface", "[ r8*{33 1,1,2,2,3,3} ] {51 r39,}"},
    {"surface_size", "{52 .P #{20 4,4,4,8,4,8,8,12,4,8,8,12,8,12,12,16},.D{20 .U8,.S8,.U16,.S16,,.64,.128,.128}}"},
});

constexpr auto opcodes = std::to_array<Opcode>({
    {0x0100, plain, "MOV32I =r0 n20:32", 0xfff0},
    {0x0200, integer, "LOP3.LUT $d r8 $k r39 n48:8", 0xfe00},
    {0x0400, integer, "LOP32I{53 .AND,.OR,.XOR,.PASS_B} $long r8 n20:32", 0xfc00},
    {0x0800, fp32(1), "FADD32I $long r8 n20:32", 0xfc00},
    {0x0c00, fp32(2), "FFMA32I $long r8 n20:32 r0", 0xfc00},
    {0x1000, multiply, "IMAD32I $long r8 i20:32 r0", 0xfc00},
    {0x1400, integer, "ISCADD32I $long r8 i20:32 n53:5", 0xfc00},
    {0x1800, integer, "LEA.HI{57 ,.X _cc} =p48 $d r8 $k r39 n51:5", 0xfc00},
    {0x1c00, integer, "IADD32I{53 ,.X _cc} $long {56 ,-}r8 i20:32", 0xfe00},
    {0x1e00, fp32(1), "FMUL32I $long r8 n20:32", 0xff00},
    {0x1f00, multiply, "IMUL32I $long r8 i20:32", 0xff00},
    {0x2000, integer, "VADD $d r8 {50 n20:16,r20} r39", 0xfc00},
    {0x2800, fp16(4), "HFMA2_32I =r0 r8 n20:32 r0", 0xfe00},
    {0x2a00, fp16(2), "HMUL2_32I =r0 r8 n20:32", 0xfe00},
    {0x2c00, fp16(2), "HADD2_32I =r0 r8 n20:32", 0xfe00},
    {0x3a00, integer, "VMNMX $d r8 {50 n20:16,r20} r39", 0xfe00},
    {0x3c00, integer, "LOP3.LUT $d r8 x r39 n48:8", 0xfc00},
    // It runs at the full rate. Three make a product of 32 bits, which is what `int_multiply_lanes` counts.
    {0x4e00, integer, "XMAD{55 ,.PSL}{56 ,.MRG}{54 ,.X _cc} $d r8 $k r39", 0xfe00},
    {0x5000, integer, "VABSDIFF4 $d r8 r20 r39", 0xff80},
    {0x5080, special, "MUFU{20 .COS,.SIN,.EX2,.LG2,.RCP,.RSQ,.RCP64H,.RSQ64H,.SQRT} =r0 r8"},
    {0x5088, plain, "PSET $d p12 p29 p39"},
    {0x5090, plain, "PSETP =p3 =p0 p12 p29 p39"},
    {0x5098, plain, "CSET $d cc p39"},
    {0x50a0, plain, "CSETP =p3 =p0 cc p39"},
    {0x50b0, control, "NOP"},
    {0x50c8, plain, "CS2R =r0 s20"},
    {0x50d8, plain, "VOTE{48 .ALL,.ANY,.EQ} =r0 =p45 p39"},
    {0x5100, integer, "XMAD{54 ,.X _cc} $d r8 r39 $k", 0xff80},
    {0x53d8, multiply, "IDP =r0 r8 $k r39"},
    {0x53f8, multiply, "IDP =r0 r8 r20 r39"},
    {0x5400, integer, "VABSDIFF $d r8 {50 n20:16,r20} r39", 0xff00},
    {0x5800, plain_float, "FSET$forder$join $d r8 $b p39", 0xff00},
    {0x5900, fp64(0), "DSET$forder$join $d r8*2 $b*2 p39", 0xff80},
    {0x5980, fp32(2), "FFMA $d r8 {48 ,-}$b {49 ,-}$c", 0xff80},
    {0x5a00, multiply, "IMAD{49 ,.X _cc} $d r8 $b $c", 0xff80},
    {0x5b00, integer, "XMAD{36 ,.PSL}{37 ,.MRG}{38 ,.X _cc} $d r8 {61 r20,n20:16} r39", 0xffc0},
    {0x5b40, integer, "ICMP$order$signed =r0 r8 $b $c", 0xfff0},
    {0x5b50, integer, "ISET$order$signed{43 $join,.X$join _cc} $d r8 $b p39", 0xfff0},
    {0x5b60, integer, "ISETP$order$signed{43 $join,.X$join _cc} =p3 =p0 r8 $b p39", 0xfff0},
    {0x5b70, fp64(2), "DFMA =r0*2 r8*2 {48 ,-}$b*2 {49 ,-}$c*2", 0xfff0},
    {0x5b80, fp64(0), "DSETP$forder$join =p3 =p0 r8*2 $b*2 p39", 0xfff0},
    {0x5ba0, plain_float, "FCMP$forder =r0 r8 $b $c", 0xfff0},
    {0x5bb0, plain_float, "FSETP$forder$join =p3 =p0 r8 $b p39", 0xfff0},
    {0x5bc0, plain, "PRMT =r0 r8 $b $c", 0xfff0},
    {0x5bd0, integer, "LEA{46 ,.X _cc} =p48 $d r8 $b n39:5"},
    {0x5bd8, integer, "LEA.HI{38 ,.X _cc} =p48 $d r8 r20 r39 n28:5"},
    {0x5be0, integer, "LOP3.LUT =p48 $d r8 r20 r39 n28:8"},
    {0x5bf0, integer, "BFI $d r8 $b $c"},
    {0x5bf8, integer, "SHF.L $d r8 {61 r20,n20:6} r39"},
    {0x5c00, integer, "BFE$signed $d r8 $b"},
    {0x5c08, convert, "POPC =r0 $b"},
    {0x5c10, integer, "IADD{43 ,.X _cc} $d {49 ,-}r8 {48 ,-}$b"},
    {0x5c18, integer, "ISCADD $d {49 ,-}r8 {48 ,-}$b n39:5"},
    {0x5c20, integer, "IMNMX$signed {43 ,_cc,_cc,} $d r8 $b {42 ,!PT} _p39"},
    {0x5c28, integer, "SHR$signed $d r8 $b"},
    {0x5c30, convert, "FLO$signed $d $b"},
    {0x5c38, multiply, "IMUL $d r8 $b"},
    {0x5c40, integer, "LOP{41 .AND,.OR,.XOR,.PASS_B}{43 ,.X _cc} =p48 $d r8 $b"},
    {0x5c48, integer, "SHL $d r8 $b"},
    {0x5c50, fp64(0), "DMNMX =r0*2 r8*2 $b*2 {42 ,!PT} _p39"},
    {0x5c58, fp32(1), "FADD $d {48 ,-}r8 {45 ,-}$b"},
    {0x5c60, plain_float, "FMNMX $d r8 $b {42 ,!PT} _p39"},
    {0x5c68, fp32(1), "FMUL $d r8 {48 ,-}$b"},
    {0x5c70, fp64(1), "DADD =r0*2 {48 ,-}r8*2 {45 ,-}$b*2"},
    {0x5c80, fp64(1), "DMUL =r0*2 r8*2 {48 ,-}$b*2"},
    {0x5c88, special, "FCHK =p3 r8 $b"},
    {0x5c90, fp32(0), "RRO{39 .SINCOS,.EX2} =r0 $b"},
    {0x5c98, plain, "MOV =r0 $b"},
    {0x5ca0, plain, "SEL =r0 r8 $b p39"},
    {0x5ca8, convert, "F2F{8 ,.F16,.F32,.F64}{10 ,.F16,.F32,.F64} $converted"},
    {0x5cb0, convert, "F2I{8 ,,,{12 .U64,.S64}}{10 ,.F16,.F32,.F64} $converted"},
    {0x5cb8, convert, "I2F{8 ,.F16,.F32,.F64}{10 ,,,{13 .U64,.S64}} $converted"},
    {0x5cc0, integer, "IADD3{48 ,.X _cc} $d {51 ,-}r8 {50 ,-}$b {49 ,-}r39", 0xfff0},
    {0x5ce0, convert, "I2I $d $b"},
    {0x5ce8, plain, "P2R =r0 {40 m20,cc} r8 $b"},
    {0x5cf0, plain, "R2P {40 =m20,=cc} r8 $b"},
    {0x5cf8, integer, "SHF.R $d r8 {61 r20,n20:6} r39"},
    {0x5d00, fp16(4), "HFMA2 =r0 r8 r20 r39"},
    {0x5d08, fp16(2), "HMUL2 =r0 r8 r20"},
    {0x5d10, fp16(2), "HADD2{49 ,.F32,,} =r0 r8 r20"},
    {0x5d18, fp16(0), "HSET2 =r0 r8 r20 p39"},
    {0x5d20, fp16(0), "HSETP2 =p3 =p0 r8 r20 p39"},
    {0x5f00, multiply, "VMAD $d r8 {50 n20:16,r20} r39", 0xff00},
    {0x6080, fp16(4), "HFMA2 =r0 r8 r39 $k", 0xf880},
    {0x7000, fp16(4), "HFMA2 =r0 r8 $half r39", 0xf800},
    {0x7800, fp16(2), "HMUL2 =r0 r8 $half", 0xfe00},
    {0x7a00, fp16(2), "HADD2{49 ,.F32,,} =r0 r8 $half", 0xfe00},
    {0x7c00, fp16(0), "HSET2 =r0 r8 $half p39", 0xfe00},
    {0x7e00, fp16(0), "HSETP2 =p3 =p0 r8 $half p39", 0xfe00},
    {0x8000, load(), "LD$generic =r0* [ r8*{52 1,2} i20:32 ] _p58", 0xe000},
    {0xa000, store(), "ST$generic [ r8*{52 1,2} i20:32 ] r0* _p58", 0xe000},
    {0xc000, load(image), "TEX $sample", 0xf800},
    {0xc800, load(image), "TLD4 $sample", 0xfc00},
    {0xd000, load(image), "TEXS $texels r8*{53 1,1,1,2,2,2,2,2,2,2,2,2,2,2} r20*{53 0,1,1,1,1,2,1,1,1,2,1,1,1,2}", 0xf600},
    {0xd200, load(image), "TLDS $texels r8*{53 1,1,1,1,2,2,2,2,1,1,1,1,2} r20*{53 0,1,1,1,1,1,1,1,2,1,1,1,2}", 0xf600},
    {0xdc00, load(image), "TLD $sample", 0xfe00},
    {0xde00, load(image), "TXD $sample*4", 0xff80},
    {0xde80, load(image), "TEX.B $sample", 0xffc0},
    {0xdec0, load(image), "TLD4.B $sample", 0xffc0},
    {0xdf00, load(image), "TLD4S #16 =r0*2 =r28*2 r8 r20", 0xff40},
    {0xdf40, memory, "TXQ $channels =r0* r8", 0xffe0},
    {0xe200, call, "JMX $if r8", 0xfff0},
    {0xe220, push_and_call, "JCAL", 0xfff0},
    {0xe240, branch, "BRA $if t", 0xfff0},
    {0xe250, branch, "BRX $if r8", 0xfff0},
    {0xe260, push_and_call, "CAL t", 0xfff0},
    {0xe270, push, "PRET t", 0xfff0},
    {0xe290, push, "SSY t", 0xfff0},
    {0xe2a0, push, "PBK t", 0xfff0},
    {0xe2b0, push, "PCNT t", 0xfff0},
    {0xe300, ending, "EXIT $if", 0xfff0},
    {0xe320, ret, "RET $if", 0xfff0},
    {0xe340, branch, "BRK $if", 0xfff0},
    {0xe350, branch, "CONT $if", 0xfff0},
    {0xe3a0, {.pipe = Pipe::control, .has_guard = false, .flow = Flow::exit}, "BPT", 0xfff0},
    {0xeb00, load(image), "SULD$surface_size =r0* $surface", 0xffe0},
    {0xeb20, store(image), "SUST$surface_size $surface r0*", 0xffe0},
    {0xeb40, atomic(image), "SURED $surface r0", 0xffe0},
    {0xebf8, atomic(global), "RED{48 ,.E}{23 .ADD,.MIN,.MAX,.INC,.DEC,.AND,.OR,.XOR}{20 ,.S32,.U64,.F32,.F16x2,.S64,.F64} "
                             "[ r8*{48 1,2} i28:20 ] r0*"},
    {0xec00, atomic(shared), "ATOMS$op{28 ,.S32,.U64,.S64} =r0* [ r8 w30:22 ] r20*", 0xff00},
    {0xed00, atomic(global), "ATOM{48 ,.E}$op{49 ,.S32,.U64,.F32,.F16x2,.S64,.F64} =r0* [ r8*{48 1,2} i28:20 ] r20*", 0xff00},
    {0xee00, atomic(shared), "ATOMS{54 .CAST,.CAS}{52 ,.64} =r0* [ r8 w30:22 ] r20*{52 2,4}", 0xff80},
    {0xeed0, load(global), "LDG{45 ,.E}{46 ,.CG,.CI,.CV}$size =r0* $far"},
    {0xeed8, store(global), "STG{45 ,.E}$size $far r0*"},
    {0xeef0, atomic(global), "ATOM{48 ,.E}.CAS{49 ,.64} =r0* [ r8*{48 1,2} i28:20 ] r20*{49 2,4}", 0xfff0},
    {0xef10, shuffle, "SHFL{30 .IDX,.UP,.DOWN,.BFLY} =p48 =r0 r8 {28 r20,n20:5} {29 r39,n34:13}"},
    {0xef40, load(stack), "LDL$size =r0* $near"},
    {0xef48, load(shared), "LDS$size =r0* $near"},
    {0xef50, store(stack), "STL$size $near r0*"},
    {0xef58, store(shared), "STS$size $near r0*"},
    {0xef60, memory, "CCTL [ r8*{52 1,2} ]", 0xffe0},
    {0xef90, load(constant), "LDC$size =r0* c36[ r8 i20:16 ]"},
    {0xef98, control, "MEMBAR{8 .CTA,.GL,.SYS,.VC}"},
    {0xf0a8, control, "BAR{32 .SYNC,.ARV,.RED,.SCAN} {44 r8,n8:4} {43 r20,} {33 ,p39}"},
    {0xf0b8, control, "B2R =r0 =p45"},
    {0xf0c8, control, "S2R =r0 s20"},
    {0xf0f0, control, "DEPBAR{29 ,.LE n26:3 n20:6}"},
    {0xf0f8, branch, "SYNC $if"},
});
// clang-format on

const Opcode* find_exactly(unsigned code) {
    const auto* found =
        std::ranges::find_if(opcodes, [&](const Opcode& row) { return (code & row.mask) == row.code; });
    return found == opcodes.end() ? nullptr : found;
}

/// The top byte of the same instruction on registers, for one with an immediate or a constant.
unsigned on_registers(unsigned top) {
    if (top >= 0x30 && top <= 0x39) return 0x58 + ((top - 0x30) / 2);
    if (top >= 0x48 && top <= 0x4c) return top + 0x10;
    return top >= 0x51 && top <= 0x53 ? top + 8 : top;
}

}  // namespace
}  // namespace pascal

const Opcode* find_pascal_opcode(unsigned code) {
    const Opcode* found = pascal::find_exactly(code);
    return found != nullptr ? found
                            : pascal::find_exactly((pascal::on_registers(code >> 8U) << 8U) | (code & 0xffU));
}

std::span<const Fragment> pascal_fragments() {
    return pascal::fragments;
}

}  // namespace perfcast::machine::sass
