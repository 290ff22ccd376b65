// Code generated from ./rules by `go generate`. DO NOT EDIT.

//go:build linux

package filter

var amd64 = pieces{
	begin: code{
		{Code: 0x20, Jt: 0, Jf: 0, K: 0x4},        // ld [4]
		{Code: 0x15, Jt: 1, Jf: 0, K: 0xc000003e}, // jeq #3221225534,1
		{Code: 0x06, Jt: 0, Jf: 0, K: 0x50001},    // ret #327681
		{Code: 0x20, Jt: 0, Jf: 0, K: 0x0},        // ld [0]
		{Code: 0x35, Jt: 0, Jf: 1, K: 0x40000000}, // jlt #1073741824,1
		{Code: 0x06, Jt: 0, Jf: 0, K: 0x50026},    // ret #327718
	},
	main: code{
		{Code: 0x15, Jt: 2, Jf: 0, K: 0x1a9},       // jeq #425,2
		{Code: 0x15, Jt: 1, Jf: 0, K: 0x1aa},       // jeq #426,1
		{Code: 0x15, Jt: 0, Jf: 1, K: 0x1ab},       // jneq #427,1
		{Code: 0x06, Jt: 0, Jf: 0, K: 0x50001},     // ret #327681
		{Code: 0x15, Jt: 0, Jf: 1, K: 0x1b3},       // jneq #435,1
		{Code: 0x06, Jt: 0, Jf: 0, K: 0x50026},     // ret #327718
		{Code: 0x15, Jt: 0, Jf: 3, K: 0x38},        // jneq #56,3
		{Code: 0x20, Jt: 0, Jf: 0, K: 0x10},        // ld [16]
		{Code: 0x45, Jt: 0, Jf: 1, K: 0x7e020000},  // jset #2114060288,0,1
		{Code: 0x06, Jt: 0, Jf: 0, K: 0x50001},     // ret #327681
		{Code: 0x20, Jt: 0, Jf: 0, K: 0x0},         // ld [0]
		{Code: 0x15, Jt: 0, Jf: 3, K: 0x110},       // jneq #272,3
		{Code: 0x20, Jt: 0, Jf: 0, K: 0x10},        // ld [16]
		{Code: 0x45, Jt: 0, Jf: 1, K: 0x7e020080},  // jset #2114060416,0,1
		{Code: 0x06, Jt: 0, Jf: 0, K: 0x50001},     // ret #327681
		{Code: 0x20, Jt: 0, Jf: 0, K: 0x0},         // ld [0]
		{Code: 0x15, Jt: 12, Jf: 0, K: 0x134},      // jeq #308,12
		{Code: 0x15, Jt: 11, Jf: 0, K: 0xa5},       // jeq #165,11
		{Code: 0x15, Jt: 10, Jf: 0, K: 0xa6},       // jeq #166,10
		{Code: 0x15, Jt: 9, Jf: 0, K: 0x9b},        // jeq #155,9
		{Code: 0x15, Jt: 8, Jf: 0, K: 0x1ba},       // jeq #442,8
		{Code: 0x15, Jt: 7, Jf: 0, K: 0x1ad},       // jeq #429,7
		{Code: 0x15, Jt: 6, Jf: 0, K: 0x1ac},       // jeq #428,6
		{Code: 0x15, Jt: 5, Jf: 0, K: 0x1d3},       // jeq #467,5
		{Code: 0x15, Jt: 4, Jf: 0, K: 0x1ae},       // jeq #430,4
		{Code: 0x15, Jt: 3, Jf: 0, K: 0x1af},       // jeq #431,3
		{Code: 0x15, Jt: 2, Jf: 0, K: 0x1b0},       // jeq #432,2
		{Code: 0x15, Jt: 1, Jf: 0, K: 0x1b1},       // jeq #433,1
		{Code: 0x15, Jt: 0, Jf: 1, K: 0x130},       // jneq #304,1
		{Code: 0x06, Jt: 0, Jf: 0, K: 0x50001},     // ret #327681
		{Code: 0x15, Jt: 13, Jf: 0, K: 0xf8},       // jeq #248,13
		{Code: 0x15, Jt: 12, Jf: 0, K: 0xf9},       // jeq #249,12
		{Code: 0x15, Jt: 11, Jf: 0, K: 0xfa},       // jeq #250,11
		{Code: 0x15, Jt: 10, Jf: 0, K: 0x141},      // jeq #321,10
		{Code: 0x15, Jt: 9, Jf: 0, K: 0x12a},       // jeq #298,9
		{Code: 0x15, Jt: 8, Jf: 0, K: 0x143},       // jeq #323,8
		{Code: 0x15, Jt: 7, Jf: 0, K: 0x67},        // jeq #103,7
		{Code: 0x15, Jt: 6, Jf: 0, K: 0xaf},        // jeq #175,6
		{Code: 0x15, Jt: 5, Jf: 0, K: 0x139},       // jeq #313,5
		{Code: 0x15, Jt: 4, Jf: 0, K: 0xb0},        // jeq #176,4
		{Code: 0x15, Jt: 3, Jf: 0, K: 0xf6},        // jeq #246,3
		{Code: 0x15, Jt: 2, Jf: 0, K: 0x140},       // jeq #320,2
		{Code: 0x15, Jt: 1, Jf: 0, K: 0xac},        // jeq #172,1
		{Code: 0x15, Jt: 0, Jf: 1, K: 0xad},        // jneq #173,1
		{Code: 0x06, Jt: 0, Jf: 0, K: 0x50001},     // ret #327681
		{Code: 0x15, Jt: 0, Jf: 4, K: 0x10},        // jneq #16,4
		{Code: 0x20, Jt: 0, Jf: 0, K: 0x18},        // ld [24]
		{Code: 0x15, Jt: 1, Jf: 0, K: 0x5412},      // jeq #21522,1
		{Code: 0x15, Jt: 0, Jf: 1, K: 0x541c},      // jneq #21532,1
		{Code: 0x06, Jt: 0, Jf: 0, K: 0x50001},     // ret #327681
		{Code: 0x20, Jt: 0, Jf: 0, K: 0x0},         // ld [0]
		{Code: 0x15, Jt: 0, Jf: 6, K: 0x29},        // jneq #41,6
		{Code: 0x20, Jt: 0, Jf: 0, K: 0x10},        // ld [16]
		{Code: 0x15, Jt: 4, Jf: 0, K: 0x2},         // jeq #2,4
		{Code: 0x15, Jt: 3, Jf: 0, K: 0xa},         // jeq #10,3
		{Code: 0x15, Jt: 2, Jf: 0, K: 0x10},        // jeq #16,2
		{Code: 0x15, Jt: 1, Jf: 0, K: 0x1},         // jeq #1,1
		{Code: 0x06, Jt: 0, Jf: 0, K: 0x50001},     // ret #327681
		{Code: 0x20, Jt: 0, Jf: 0, K: 0x0},         // ld [0]
		{Code: 0x15, Jt: 0, Jf: 5, K: 0x29},        // jneq #41,5
		{Code: 0x20, Jt: 0, Jf: 0, K: 0x10},        // ld [16]
		{Code: 0x15, Jt: 0, Jf: 3, K: 0x10},        // jneq #16,3
		{Code: 0x20, Jt: 0, Jf: 0, K: 0x20},        // ld [32]
		{Code: 0x15, Jt: 1, Jf: 0, K: 0x0},         // jeq #0,1
		{Code: 0x06, Jt: 0, Jf: 0, K: 0x50001},     // ret #327681
		{Code: 0x20, Jt: 0, Jf: 0, K: 0x0},         // ld [0]
		{Code: 0x15, Jt: 0, Jf: 3, K: 0x35},        // jneq #53,3
		{Code: 0x20, Jt: 0, Jf: 0, K: 0x10},        // ld [16]
		{Code: 0x15, Jt: 1, Jf: 0, K: 0x1},         // jeq #1,1
		{Code: 0x06, Jt: 0, Jf: 0, K: 0x50001},     // ret #327681
		{Code: 0x20, Jt: 0, Jf: 0, K: 0x0},         // ld [0]
		{Code: 0x15, Jt: 0, Jf: 24, K: 0x10},       // jneq #16,24
		{Code: 0x20, Jt: 0, Jf: 0, K: 0x18},        // ld [24]
		{Code: 0x45, Jt: 22, Jf: 0, K: 0x6b00},     // jset #27392,22
		{Code: 0x20, Jt: 0, Jf: 0, K: 0x18},        // ld [24]
		{Code: 0x45, Jt: 0, Jf: 20, K: 0x400},      // jset #1024,0,20
		{Code: 0x20, Jt: 0, Jf: 0, K: 0x18},        // ld [24]
		{Code: 0x45, Jt: 0, Jf: 18, K: 0x1000},     // jset #4096,0,18
		{Code: 0x20, Jt: 0, Jf: 0, K: 0x18},        // ld [24]
		{Code: 0x45, Jt: 0, Jf: 16, K: 0x8000},     // jset #32768,0,16
		{Code: 0x20, Jt: 0, Jf: 0, K: 0x18},        // ld [24]
		{Code: 0x15, Jt: 14, Jf: 0, K: 0x40049409}, // jeq #1074041865,14
		{Code: 0x15, Jt: 13, Jf: 0, K: 0x4020940d}, // jeq #1075876877,13
		{Code: 0x15, Jt: 12, Jf: 0, K: 0xc0189436}, // jeq #3222836278,12
		{Code: 0x15, Jt: 11, Jf: 0, K: 0x81009431}, // jeq #2164298801,11
		{Code: 0x15, Jt: 10, Jf: 0, K: 0x9408},     // jeq #37896,10
		{Code: 0x15, Jt: 9, Jf: 0, K: 0x5000940e},  // jeq #1342215182,9
		{Code: 0x15, Jt: 8, Jf: 0, K: 0x50009418},  // jeq #1342215192,8
		{Code: 0x15, Jt: 7, Jf: 0, K: 0x80089419},  // jeq #2148045849,7
		{Code: 0x15, Jt: 6, Jf: 0, K: 0x81f8943c},  // jeq #2180551740,6
		{Code: 0x15, Jt: 5, Jf: 0, K: 0xd0009412},  // jeq #3489698834,5
		{Code: 0x15, Jt: 4, Jf: 0, K: 0xc0109414},  // jeq #3222311956,4
		{Code: 0x15, Jt: 3, Jf: 0, K: 0x8400941f},  // jeq #2214630431,3
		{Code: 0x15, Jt: 2, Jf: 0, K: 0xd000941e},  // jeq #3489698846,2
		{Code: 0x15, Jt: 1, Jf: 0, K: 0x80189439},  // jeq #2149094457,1
		{Code: 0x06, Jt: 0, Jf: 0, K: 0x50001},     // ret #327681
		{Code: 0x20, Jt: 0, Jf: 0, K: 0x0},         // ld [0]
		{Code: 0x15, Jt: 0, Jf: 13, K: 0x10},       // jneq #16,13
		{Code: 0x20, Jt: 0, Jf: 0, K: 0x18},        // ld [24]
		{Code: 0x45, Jt: 11, Jf: 0, K: 0x4300},     // jset #17152,11
		{Code: 0x20, Jt: 0, Jf: 0, K: 0x18},        // ld [24]
		{Code: 0x45, Jt: 0, Jf: 9, K: 0x400},       // jset #1024,0,9
		{Code: 0x20, Jt: 0, Jf: 0, K: 0x18},        // ld [24]
		{Code: 0x45, Jt: 0, Jf: 7, K: 0x800},       // jset #2048,0,7
		{Code: 0x20, Jt: 0, Jf: 0, K: 0x18},        // ld [24]
		{Code: 0x45, Jt: 0, Jf: 5, K: 0x1000},      // jset #4096,0,5
		{Code: 0x20, Jt: 0, Jf: 0, K: 0x18},        // ld [24]
		{Code: 0x45, Jt: 0, Jf: 3, K: 0x2000},      // jset #8192,0,3
		{Code: 0x20, Jt: 0, Jf: 0, K: 0x18},        // ld [24]
		{Code: 0x45, Jt: 0, Jf: 1, K: 0x8000},      // jset #32768,0,1
		{Code: 0x06, Jt: 0, Jf: 0, K: 0x50001},     // ret #327681
		{Code: 0x20, Jt: 0, Jf: 0, K: 0x0},         // ld [0]
	},
	refuseDatagramPairs: code{
		{Code: 0x15, Jt: 0, Jf: 10, K: 0x35},   // jneq #53,10
		{Code: 0x20, Jt: 0, Jf: 0, K: 0x18},    // ld [24]
		{Code: 0x15, Jt: 8, Jf: 0, K: 0x1},     // jeq #1,8
		{Code: 0x15, Jt: 7, Jf: 0, K: 0x5},     // jeq #5,7
		{Code: 0x15, Jt: 6, Jf: 0, K: 0x80801}, // jeq #526337,6
		{Code: 0x15, Jt: 5, Jf: 0, K: 0x80805}, // jeq #526341,5
		{Code: 0x15, Jt: 4, Jf: 0, K: 0x80001}, // jeq #524289,4
		{Code: 0x15, Jt: 3, Jf: 0, K: 0x80005}, // jeq #524293,3
		{Code: 0x15, Jt: 2, Jf: 0, K: 0x801},   // jeq #2049,2
		{Code: 0x15, Jt: 1, Jf: 0, K: 0x805},   // jeq #2053,1
		{Code: 0x06, Jt: 0, Jf: 0, K: 0x50001}, // ret #327681
		{Code: 0x20, Jt: 0, Jf: 0, K: 0x0},     // ld [0]
	},
	refuseUnixDatagrams: code{
		{Code: 0x15, Jt: 0, Jf: 12, K: 0x29},   // jneq #41,12
		{Code: 0x20, Jt: 0, Jf: 0, K: 0x10},    // ld [16]
		{Code: 0x15, Jt: 0, Jf: 10, K: 0x1},    // jneq #1,10
		{Code: 0x20, Jt: 0, Jf: 0, K: 0x18},    // ld [24]
		{Code: 0x15, Jt: 8, Jf: 0, K: 0x1},     // jeq #1,8
		{Code: 0x15, Jt: 7, Jf: 0, K: 0x5},     // jeq #5,7
		{Code: 0x15, Jt: 6, Jf: 0, K: 0x80801}, // jeq #526337,6
		{Code: 0x15, Jt: 5, Jf: 0, K: 0x80805}, // jeq #526341,5
		{Code: 0x15, Jt: 4, Jf: 0, K: 0x80001}, // jeq #524289,4
		{Code: 0x15, Jt: 3, Jf: 0, K: 0x80005}, // jeq #524293,3
		{Code: 0x15, Jt: 2, Jf: 0, K: 0x801},   // jeq #2049,2
		{Code: 0x15, Jt: 1, Jf: 0, K: 0x805},   // jeq #2053,1
		{Code: 0x06, Jt: 0, Jf: 0, K: 0x50001}, // ret #327681
		{Code: 0x20, Jt: 0, Jf: 0, K: 0x0},     // ld [0]
	},
	refuseUnixSockets: code{
		{Code: 0x15, Jt: 0, Jf: 3, K: 0x29},    // jneq #41,3
		{Code: 0x20, Jt: 0, Jf: 0, K: 0x10},    // ld [16]
		{Code: 0x15, Jt: 0, Jf: 1, K: 0x1},     // jneq #1,1
		{Code: 0x06, Jt: 0, Jf: 0, K: 0x50001}, // ret #327681
		{Code: 0x20, Jt: 0, Jf: 0, K: 0x0},     // ld [0]
	},
	listener: code{
		{Code: 0x15, Jt: 0, Jf: 3, K: 0x13d},   // jneq #317,3
		{Code: 0x20, Jt: 0, Jf: 0, K: 0x18},    // ld [24]
		{Code: 0x45, Jt: 0, Jf: 1, K: 0x8},     // jset #8,0,1
		{Code: 0x06, Jt: 0, Jf: 0, K: 0x50010}, // ret #327696
		{Code: 0x20, Jt: 0, Jf: 0, K: 0x0},     // ld [0]
		{Code: 0x15, Jt: 0, Jf: 1, K: 0x1b6},   // jneq #438,1
		{Code: 0x06, Jt: 0, Jf: 0, K: 0x50001}, // ret #327681
	},
	notifyWatched: code{
		{Code: 0x15, Jt: 27, Jf: 0, K: 0x31},      // jeq #49,27
		{Code: 0x15, Jt: 26, Jf: 0, K: 0x5a},      // jeq #90,26
		{Code: 0x15, Jt: 25, Jf: 0, K: 0x5c},      // jeq #92,25
		{Code: 0x15, Jt: 24, Jf: 0, K: 0x2a},      // jeq #42,24
		{Code: 0x15, Jt: 23, Jf: 0, K: 0x55},      // jeq #85,23
		{Code: 0x15, Jt: 22, Jf: 0, K: 0x10c},     // jeq #268,22
		{Code: 0x15, Jt: 21, Jf: 0, K: 0x1c4},     // jeq #452,21
		{Code: 0x15, Jt: 20, Jf: 0, K: 0x104},     // jeq #260,20
		{Code: 0x15, Jt: 19, Jf: 0, K: 0x56},      // jeq #86,19
		{Code: 0x15, Jt: 18, Jf: 0, K: 0x109},     // jeq #265,18
		{Code: 0x15, Jt: 17, Jf: 0, K: 0x53},      // jeq #83,17
		{Code: 0x15, Jt: 16, Jf: 0, K: 0x102},     // jeq #258,16
		{Code: 0x15, Jt: 15, Jf: 0, K: 0x85},      // jeq #133,15
		{Code: 0x15, Jt: 14, Jf: 0, K: 0x103},     // jeq #259,14
		{Code: 0x15, Jt: 13, Jf: 0, K: 0x2},       // jeq #2,13
		{Code: 0x15, Jt: 12, Jf: 0, K: 0x101},     // jeq #257,12
		{Code: 0x15, Jt: 11, Jf: 0, K: 0x1b5},     // jeq #437,11
		{Code: 0x15, Jt: 10, Jf: 0, K: 0x52},      // jeq #82,10
		{Code: 0x15, Jt: 9, Jf: 0, K: 0x108},      // jeq #264,9
		{Code: 0x15, Jt: 8, Jf: 0, K: 0x13c},      // jeq #316,8
		{Code: 0x15, Jt: 7, Jf: 0, K: 0x54},       // jeq #84,7
		{Code: 0x15, Jt: 6, Jf: 0, K: 0xbc},       // jeq #188,6
		{Code: 0x15, Jt: 5, Jf: 0, K: 0x58},       // jeq #88,5
		{Code: 0x15, Jt: 4, Jf: 0, K: 0x10a},      // jeq #266,4
		{Code: 0x15, Jt: 3, Jf: 0, K: 0x4c},       // jeq #76,3
		{Code: 0x15, Jt: 2, Jf: 0, K: 0x57},       // jeq #87,2
		{Code: 0x15, Jt: 1, Jf: 0, K: 0x107},      // jeq #263,1
		{Code: 0x15, Jt: 0, Jf: 1, K: 0x118},      // jneq #280,1
		{Code: 0x06, Jt: 0, Jf: 0, K: 0x7fc00000}, // ret #2143289344
	},
	notifyUnixSockets: code{
		{Code: 0x15, Jt: 0, Jf: 3, K: 0x29},       // jneq #41,3
		{Code: 0x20, Jt: 0, Jf: 0, K: 0x10},       // ld [16]
		{Code: 0x15, Jt: 0, Jf: 1, K: 0x1},        // jneq #1,1
		{Code: 0x06, Jt: 0, Jf: 0, K: 0x7fc00000}, // ret #2143289344
		{Code: 0x20, Jt: 0, Jf: 0, K: 0x0},        // ld [0]
	},
	notifyConnect: code{
		{Code: 0x15, Jt: 0, Jf: 1, K: 0x2a},       // jneq #42,1
		{Code: 0x06, Jt: 0, Jf: 0, K: 0x7fc00000}, // ret #2143289344
	},
	notifyListen: code{
		{Code: 0x15, Jt: 0, Jf: 1, K: 0x32},       // jneq #50,1
		{Code: 0x06, Jt: 0, Jf: 0, K: 0x7fc00000}, // ret #2143289344
	},
	notifyRenames: code{
		{Code: 0x15, Jt: 2, Jf: 0, K: 0x52},       // jeq #82,2
		{Code: 0x15, Jt: 1, Jf: 0, K: 0x108},      // jeq #264,1
		{Code: 0x15, Jt: 0, Jf: 1, K: 0x13c},      // jneq #316,1
		{Code: 0x06, Jt: 0, Jf: 0, K: 0x7fc00000}, // ret #2143289344
	},
	keepDumpable: code{
		{Code: 0x15, Jt: 0, Jf: 5, K: 0x9d},    // jneq #157,5
		{Code: 0x20, Jt: 0, Jf: 0, K: 0x10},    // ld [16]
		{Code: 0x15, Jt: 0, Jf: 3, K: 0x4},     // jneq #4,3
		{Code: 0x20, Jt: 0, Jf: 0, K: 0x18},    // ld [24]
		{Code: 0x15, Jt: 0, Jf: 1, K: 0x0},     // jneq #0,1
		{Code: 0x06, Jt: 0, Jf: 0, K: 0x50000}, // ret #327680
		{Code: 0x20, Jt: 0, Jf: 0, K: 0x0},     // ld [0]
	},
	end: code{
		{Code: 0x06, Jt: 0, Jf: 0, K: 0x7fff0000}, // ret #2147418112
	},
	names: []string{
		2:   "open",
		41:  "socket",
		42:  "connect",
		49:  "bind",
		50:  "listen",
		76:  "truncate",
		82:  "rename",
		83:  "mkdir",
		84:  "rmdir",
		85:  "creat",
		86:  "link",
		87:  "unlink",
		88:  "symlink",
		90:  "chmod",
		92:  "chown",
		133: "mknod",
		188: "setxattr",
		257: "openat",
		258: "mkdirat",
		259: "mknodat",
		260: "fchownat",
		263: "unlinkat",
		264: "renameat",
		265: "linkat",
		266: "symlinkat",
		268: "fchmodat",
		280: "utimensat",
		316: "renameat2",
		437: "openat2",
		452: "fchmodat2",
	},
}

var arm64 = pieces{
	begin: code{
		{Code: 0x20, Jt: 0, Jf: 0, K: 0x4},        // ld [4]
		{Code: 0x15, Jt: 1, Jf: 0, K: 0xc00000b7}, // jeq #3221225655,1
		{Code: 0x06, Jt: 0, Jf: 0, K: 0x50001},    // ret #327681
		{Code: 0x20, Jt: 0, Jf: 0, K: 0x0},        // ld [0]
		{Code: 0x35, Jt: 0, Jf: 1, K: 0x40000000}, // jlt #1073741824,1
		{Code: 0x06, Jt: 0, Jf: 0, K: 0x50026},    // ret #327718
	},
	main: code{
		{Code: 0x15, Jt: 2, Jf: 0, K: 0x1a9},       // jeq #425,2
		{Code: 0x15, Jt: 1, Jf: 0, K: 0x1aa},       // jeq #426,1
		{Code: 0x15, Jt: 0, Jf: 1, K: 0x1ab},       // jneq #427,1
		{Code: 0x06, Jt: 0, Jf: 0, K: 0x50001},     // ret #327681
		{Code: 0x15, Jt: 0, Jf: 1, K: 0x1b3},       // jneq #435,1
		{Code: 0x06, Jt: 0, Jf: 0, K: 0x50026},     // ret #327718
		{Code: 0x15, Jt: 0, Jf: 3, K: 0xdc},        // jneq #220,3
		{Code: 0x20, Jt: 0, Jf: 0, K: 0x10},        // ld [16]
		{Code: 0x45, Jt: 0, Jf: 1, K: 0x7e020000},  // jset #2114060288,0,1
		{Code: 0x06, Jt: 0, Jf: 0, K: 0x50001},     // ret #327681
		{Code: 0x20, Jt: 0, Jf: 0, K: 0x0},         // ld [0]
		{Code: 0x15, Jt: 0, Jf: 3, K: 0x61},        // jneq #97,3
		{Code: 0x20, Jt: 0, Jf: 0, K: 0x10},        // ld [16]
		{Code: 0x45, Jt: 0, Jf: 1, K: 0x7e020080},  // jset #2114060416,0,1
		{Code: 0x06, Jt: 0, Jf: 0, K: 0x50001},     // ret #327681
		{Code: 0x20, Jt: 0, Jf: 0, K: 0x0},         // ld [0]
		{Code: 0x15, Jt: 12, Jf: 0, K: 0x10c},      // jeq #268,12
		{Code: 0x15, Jt: 11, Jf: 0, K: 0x28},       // jeq #40,11
		{Code: 0x15, Jt: 10, Jf: 0, K: 0x27},       // jeq #39,10
		{Code: 0x15, Jt: 9, Jf: 0, K: 0x29},        // jeq #41,9
		{Code: 0x15, Jt: 8, Jf: 0, K: 0x1ba},       // jeq #442,8
		{Code: 0x15, Jt: 7, Jf: 0, K: 0x1ad},       // jeq #429,7
		{Code: 0x15, Jt: 6, Jf: 0, K: 0x1ac},       // jeq #428,6
		{Code: 0x15, Jt: 5, Jf: 0, K: 0x1d3},       // jeq #467,5
		{Code: 0x15, Jt: 4, Jf: 0, K: 0x1ae},       // jeq #430,4
		{Code: 0x15, Jt: 3, Jf: 0, K: 0x1af},       // jeq #431,3
		{Code: 0x15, Jt: 2, Jf: 0, K: 0x1b0},       // jeq #432,2
		{Code: 0x15, Jt: 1, Jf: 0, K: 0x1b1},       // jeq #433,1
		{Code: 0x15, Jt: 0, Jf: 1, K: 0x109},       // jneq #265,1
		{Code: 0x06, Jt: 0, Jf: 0, K: 0x50001},     // ret #327681
		{Code: 0x15, Jt: 11, Jf: 0, K: 0xd9},       // jeq #217,11
		{Code: 0x15, Jt: 10, Jf: 0, K: 0xda},       // jeq #218,10
		{Code: 0x15, Jt: 9, Jf: 0, K: 0xdb},        // jeq #219,9
		{Code: 0x15, Jt: 8, Jf: 0, K: 0x118},       // jeq #280,8
		{Code: 0x15, Jt: 7, Jf: 0, K: 0xf1},        // jeq #241,7
		{Code: 0x15, Jt: 6, Jf: 0, K: 0x11a},       // jeq #282,6
		{Code: 0x15, Jt: 5, Jf: 0, K: 0x74},        // jeq #116,5
		{Code: 0x15, Jt: 4, Jf: 0, K: 0x69},        // jeq #105,4
		{Code: 0x15, Jt: 3, Jf: 0, K: 0x111},       // jeq #273,3
		{Code: 0x15, Jt: 2, Jf: 0, K: 0x6a},        // jeq #106,2
		{Code: 0x15, Jt: 1, Jf: 0, K: 0x68},        // jeq #104,1
		{Code: 0x15, Jt: 0, Jf: 1, K: 0x126},       // jneq #294,1
		{Code: 0x06, Jt: 0, Jf: 0, K: 0x50001},     // ret #327681
		{Code: 0x15, Jt: 0, Jf: 4, K: 0x1d},        // jneq #29,4
		{Code: 0x20, Jt: 0, Jf: 0, K: 0x18},        // ld [24]
		{Code: 0x15, Jt: 1, Jf: 0, K: 0x5412},      // jeq #21522,1
		{Code: 0x15, Jt: 0, Jf: 1, K: 0x541c},      // jneq #21532,1
		{Code: 0x06, Jt: 0, Jf: 0, K: 0x50001},     // ret #327681
		{Code: 0x20, Jt: 0, Jf: 0, K: 0x0},         // ld [0]
		{Code: 0x15, Jt: 0, Jf: 6, K: 0xc6},        // jneq #198,6
		{Code: 0x20, Jt: 0, Jf: 0, K: 0x10},        // ld [16]
		{Code: 0x15, Jt: 4, Jf: 0, K: 0x2},         // jeq #2,4
		{Code: 0x15, Jt: 3, Jf: 0, K: 0xa},         // jeq #10,3
		{Code: 0x15, Jt: 2, Jf: 0, K: 0x10},        // jeq #16,2
		{Code: 0x15, Jt: 1, Jf: 0, K: 0x1},         // jeq #1,1
		{Code: 0x06, Jt: 0, Jf: 0, K: 0x50001},     // ret #327681
		{Code: 0x20, Jt: 0, Jf: 0, K: 0x0},         // ld [0]
		{Code: 0x15, Jt: 0, Jf: 5, K: 0xc6},        // jneq #198,5
		{Code: 0x20, Jt: 0, Jf: 0, K: 0x10},        // ld [16]
		{Code: 0x15, Jt: 0, Jf: 3, K: 0x10},        // jneq #16,3
		{Code: 0x20, Jt: 0, Jf: 0, K: 0x20},        // ld [32]
		{Code: 0x15, Jt: 1, Jf: 0, K: 0x0},         // jeq #0,1
		{Code: 0x06, Jt: 0, Jf: 0, K: 0x50001},     // ret #327681
		{Code: 0x20, Jt: 0, Jf: 0, K: 0x0},         // ld [0]
		{Code: 0x15, Jt: 0, Jf: 3, K: 0xc7},        // jneq #199,3
		{Code: 0x20, Jt: 0, Jf: 0, K: 0x10},        // ld [16]
		{Code: 0x15, Jt: 1, Jf: 0, K: 0x1},         // jeq #1,1
		{Code: 0x06, Jt: 0, Jf: 0, K: 0x50001},     // ret #327681
		{Code: 0x20, Jt: 0, Jf: 0, K: 0x0},         // ld [0]
		{Code: 0x15, Jt: 0, Jf: 24, K: 0x1d},       // jneq #29,24
		{Code: 0x20, Jt: 0, Jf: 0, K: 0x18},        // ld [24]
		{Code: 0x45, Jt: 22, Jf: 0, K: 0x6b00},     // jset #27392,22
		{Code: 0x20, Jt: 0, Jf: 0, K: 0x18},        // ld [24]
		{Code: 0x45, Jt: 0, Jf: 20, K: 0x400},      // jset #1024,0,20
		{Code: 0x20, Jt: 0, Jf: 0, K: 0x18},        // ld [24]
		{Code: 0x45, Jt: 0, Jf: 18, K: 0x1000},     // jset #4096,0,18
		{Code: 0x20, Jt: 0, Jf: 0, K: 0x18},        // ld [24]
		{Code: 0x45, Jt: 0, Jf: 16, K: 0x8000},     // jset #32768,0,16
		{Code: 0x20, Jt: 0, Jf: 0, K: 0x18},        // ld [24]
		{Code: 0x15, Jt: 14, Jf: 0, K: 0x40049409}, // jeq #1074041865,14
		{Code: 0x15, Jt: 13, Jf: 0, K: 0x4020940d}, // jeq #1075876877,13
		{Code: 0x15, Jt: 12, Jf: 0, K: 0xc0189436}, // jeq #3222836278,12
		{Code: 0x15, Jt: 11, Jf: 0, K: 0x81009431}, // jeq #2164298801,11
		{Code: 0x15, Jt: 10, Jf: 0, K: 0x9408},     // jeq #37896,10
		{Code: 0x15, Jt: 9, Jf: 0, K: 0x5000940e},  // jeq #1342215182,9
		{Code: 0x15, Jt: 8, Jf: 0, K: 0x50009418},  // jeq #1342215192,8
		{Code: 0x15, Jt: 7, Jf: 0, K: 0x80089419},  // jeq #2148045849,7
		{Code: 0x15, Jt: 6, Jf: 0, K: 0x81f8943c},  // jeq #2180551740,6
		{Code: 0x15, Jt: 5, Jf: 0, K: 0xd0009412},  // jeq #3489698834,5
		{Code: 0x15, Jt: 4, Jf: 0, K: 0xc0109414},  // jeq #3222311956,4
		{Code: 0x15, Jt: 3, Jf: 0, K: 0x8400941f},  // jeq #2214630431,3
		{Code: 0x15, Jt: 2, Jf: 0, K: 0xd000941e},  // jeq #3489698846,2
		{Code: 0x15, Jt: 1, Jf: 0, K: 0x80189439},  // jeq #2149094457,1
		{Code: 0x06, Jt: 0, Jf: 0, K: 0x50001},     // ret #327681
		{Code: 0x20, Jt: 0, Jf: 0, K: 0x0},         // ld [0]
		{Code: 0x15, Jt: 0, Jf: 13, K: 0x1d},       // jneq #29,13
		{Code: 0x20, Jt: 0, Jf: 0, K: 0x18},        // ld [24]
		{Code: 0x45, Jt: 11, Jf: 0, K: 0x4300},     // jset #17152,11
		{Code: 0x20, Jt: 0, Jf: 0, K: 0x18},        // ld [24]
		{Code: 0x45, Jt: 0, Jf: 9, K: 0x400},       // jset #1024,0,9
		{Code: 0x20, Jt: 0, Jf: 0, K: 0x18},        // ld [24]
		{Code: 0x45, Jt: 0, Jf: 7, K: 0x800},       // jset #2048,0,7
		{Code: 0x20, Jt: 0, Jf: 0, K: 0x18},        // ld [24]
		{Code: 0x45, Jt: 0, Jf: 5, K: 0x1000},      // jset #4096,0,5
		{Code: 0x20, Jt: 0, Jf: 0, K: 0x18},        // ld [24]
		{Code: 0x45, Jt: 0, Jf: 3, K: 0x2000},      // jset #8192,0,3
		{Code: 0x20, Jt: 0, Jf: 0, K: 0x18},        // ld [24]
		{Code: 0x45, Jt: 0, Jf: 1, K: 0x8000},      // jset #32768,0,1
		{Code: 0x06, Jt: 0, Jf: 0, K: 0x50001},     // ret #327681
		{Code: 0x20, Jt: 0, Jf: 0, K: 0x0},         // ld [0]
	},
	refuseDatagramPairs: code{
		{Code: 0x15, Jt: 0, Jf: 10, K: 0xc7},   // jneq #199,10
		{Code: 0x20, Jt: 0, Jf: 0, K: 0x18},    // ld [24]
		{Code: 0x15, Jt: 8, Jf: 0, K: 0x1},     // jeq #1,8
		{Code: 0x15, Jt: 7, Jf: 0, K: 0x5},     // jeq #5,7
		{Code: 0x15, Jt: 6, Jf: 0, K: 0x80801}, // jeq #526337,6
		{Code: 0x15, Jt: 5, Jf: 0, K: 0x80805}, // jeq #526341,5
		{Code: 0x15, Jt: 4, Jf: 0, K: 0x80001}, // jeq #524289,4
		{Code: 0x15, Jt: 3, Jf: 0, K: 0x80005}, // jeq #524293,3
		{Code: 0x15, Jt: 2, Jf: 0, K: 0x801},   // jeq #2049,2
		{Code: 0x15, Jt: 1, Jf: 0, K: 0x805},   // jeq #2053,1
		{Code: 0x06, Jt: 0, Jf: 0, K: 0x50001}, // ret #327681
		{Code: 0x20, Jt: 0, Jf: 0, K: 0x0},     // ld [0]
	},
	refuseUnixDatagrams: code{
		{Code: 0x15, Jt: 0, Jf: 12, K: 0xc6},   // jneq #198,12
		{Code: 0x20, Jt: 0, Jf: 0, K: 0x10},    // ld [16]
		{Code: 0x15, Jt: 0, Jf: 10, K: 0x1},    // jneq #1,10
		{Code: 0x20, Jt: 0, Jf: 0, K: 0x18},    // ld [24]
		{Code: 0x15, Jt: 8, Jf: 0, K: 0x1},     // jeq #1,8
		{Code: 0x15, Jt: 7, Jf: 0, K: 0x5},     // jeq #5,7
		{Code: 0x15, Jt: 6, Jf: 0, K: 0x80801}, // jeq #526337,6
		{Code: 0x15, Jt: 5, Jf: 0, K: 0x80805}, // jeq #526341,5
		{Code: 0x15, Jt: 4, Jf: 0, K: 0x80001}, // jeq #524289,4
		{Code: 0x15, Jt: 3, Jf: 0, K: 0x80005}, // jeq #524293,3
		{Code: 0x15, Jt: 2, Jf: 0, K: 0x801},   // jeq #2049,2
		{Code: 0x15, Jt: 1, Jf: 0, K: 0x805},   // jeq #2053,1
		{Code: 0x06, Jt: 0, Jf: 0, K: 0x50001}, // ret #327681
		{Code: 0x20, Jt: 0, Jf: 0, K: 0x0},     // ld [0]
	},
	refuseUnixSockets: code{
		{Code: 0x15, Jt: 0, Jf: 3, K: 0xc6},    // jneq #198,3
		{Code: 0x20, Jt: 0, Jf: 0, K: 0x10},    // ld [16]
		{Code: 0x15, Jt: 0, Jf: 1, K: 0x1},     // jneq #1,1
		{Code: 0x06, Jt: 0, Jf: 0, K: 0x50001}, // ret #327681
		{Code: 0x20, Jt: 0, Jf: 0, K: 0x0},     // ld [0]
	},
	listener: code{
		{Code: 0x15, Jt: 0, Jf: 3, K: 0x115},   // jneq #277,3
		{Code: 0x20, Jt: 0, Jf: 0, K: 0x18},    // ld [24]
		{Code: 0x45, Jt: 0, Jf: 1, K: 0x8},     // jset #8,0,1
		{Code: 0x06, Jt: 0, Jf: 0, K: 0x50010}, // ret #327696
		{Code: 0x20, Jt: 0, Jf: 0, K: 0x0},     // ld [0]
		{Code: 0x15, Jt: 0, Jf: 1, K: 0x1b6},   // jneq #438,1
		{Code: 0x06, Jt: 0, Jf: 0, K: 0x50001}, // ret #327681
	},
	notifyWatched: code{
		{Code: 0x15, Jt: 16, Jf: 0, K: 0xc8},      // jeq #200,16
		{Code: 0x15, Jt: 15, Jf: 0, K: 0xcb},      // jeq #203,15
		{Code: 0x15, Jt: 14, Jf: 0, K: 0x35},      // jeq #53,14
		{Code: 0x15, Jt: 13, Jf: 0, K: 0x1c4},     // jeq #452,13
		{Code: 0x15, Jt: 12, Jf: 0, K: 0x36},      // jeq #54,12
		{Code: 0x15, Jt: 11, Jf: 0, K: 0x25},      // jeq #37,11
		{Code: 0x15, Jt: 10, Jf: 0, K: 0x22},      // jeq #34,10
		{Code: 0x15, Jt: 9, Jf: 0, K: 0x21},       // jeq #33,9
		{Code: 0x15, Jt: 8, Jf: 0, K: 0x38},       // jeq #56,8
		{Code: 0x15, Jt: 7, Jf: 0, K: 0x1b5},      // jeq #437,7
		{Code: 0x15, Jt: 6, Jf: 0, K: 0x26},       // jeq #38,6
		{Code: 0x15, Jt: 5, Jf: 0, K: 0x114},      // jeq #276,5
		{Code: 0x15, Jt: 4, Jf: 0, K: 0x5},        // jeq #5,4
		{Code: 0x15, Jt: 3, Jf: 0, K: 0x24},       // jeq #36,3
		{Code: 0x15, Jt: 2, Jf: 0, K: 0x2d},       // jeq #45,2
		{Code: 0x15, Jt: 1, Jf: 0, K: 0x23},       // jeq #35,1
		{Code: 0x15, Jt: 0, Jf: 1, K: 0x58},       // jneq #88,1
		{Code: 0x06, Jt: 0, Jf: 0, K: 0x7fc00000}, // ret #2143289344
	},
	notifyUnixSockets: code{
		{Code: 0x15, Jt: 0, Jf: 3, K: 0xc6},       // jneq #198,3
		{Code: 0x20, Jt: 0, Jf: 0, K: 0x10},       // ld [16]
		{Code: 0x15, Jt: 0, Jf: 1, K: 0x1},        // jneq #1,1
		{Code: 0x06, Jt: 0, Jf: 0, K: 0x7fc00000}, // ret #2143289344
		{Code: 0x20, Jt: 0, Jf: 0, K: 0x0},        // ld [0]
	},
	notifyConnect: code{
		{Code: 0x15, Jt: 0, Jf: 1, K: 0xcb},       // jneq #203,1
		{Code: 0x06, Jt: 0, Jf: 0, K: 0x7fc00000}, // ret #2143289344
	},
	notifyListen: code{
		{Code: 0x15, Jt: 0, Jf: 1, K: 0xc9},       // jneq #201,1
		{Code: 0x06, Jt: 0, Jf: 0, K: 0x7fc00000}, // ret #2143289344
	},
	notifyRenames: code{
		{Code: 0x15, Jt: 1, Jf: 0, K: 0x26},       // jeq #38,1
		{Code: 0x15, Jt: 0, Jf: 1, K: 0x114},      // jneq #276,1
		{Code: 0x06, Jt: 0, Jf: 0, K: 0x7fc00000}, // ret #2143289344
	},
	keepDumpable: code{
		{Code: 0x15, Jt: 0, Jf: 5, K: 0xa7},    // jneq #167,5
		{Code: 0x20, Jt: 0, Jf: 0, K: 0x10},    // ld [16]
		{Code: 0x15, Jt: 0, Jf: 3, K: 0x4},     // jneq #4,3
		{Code: 0x20, Jt: 0, Jf: 0, K: 0x18},    // ld [24]
		{Code: 0x15, Jt: 0, Jf: 1, K: 0x0},     // jneq #0,1
		{Code: 0x06, Jt: 0, Jf: 0, K: 0x50000}, // ret #327680
		{Code: 0x20, Jt: 0, Jf: 0, K: 0x0},     // ld [0]
	},
	end: code{
		{Code: 0x06, Jt: 0, Jf: 0, K: 0x7fff0000}, // ret #2147418112
	},
	names: []string{
		5:   "setxattr",
		33:  "mknodat",
		34:  "mkdirat",
		35:  "unlinkat",
		36:  "symlinkat",
		37:  "linkat",
		38:  "renameat",
		45:  "truncate",
		53:  "fchmodat",
		54:  "fchownat",
		56:  "openat",
		88:  "utimensat",
		198: "socket",
		200: "bind",
		201: "listen",
		203: "connect",
		276: "renameat2",
		437: "openat2",
		452: "fchmodat2",
	},
}
