"""False-colour palettes, as evenly spaced RGB control points from the coldest colour to the hottest."""

CAMERA_PALETTES = {
    "iron": (
        "000008 0d0075 390095 63009b 8b009d aa0199 c00d8a d0246c de4132 e7580c ee6f02 f48b00 f9a500 fdc100 "
        "fedb12 ffef6a fffff6"
    ),
    "iron_flir": (
        "001f25 1d1167 480b8e 6e0aa0 8f11a1 ab1d95 c12e7f d24162 e05745 ea6d2b f18516 f39d0a f5b40c f3c821 "
        "efda49 e8e78d e1efef"
    ),
    "iron_dji": (
        "000123 190250 41026c 6b037e 950687 b70f72 da2845 ef4219 f85f07 fb7a03 fd9500 fdaf00 fdc800 fde100 "
        "fff81c ffff88 fffff0"
    ),
    "iron_gradient": "000000 20008c cc0077 ffd700 ffffff",
    "rainbow_flir": (
        "01034a 001c6a 003d9a 005ccd 0078db 0a90a6 3ba745 80c10e b8d000 e2d405 f5c70b ffa117 ff5d28 fb1d3d "
        "f72e5a fb6d75 ffb29b ffe9d0"
    ),
    "rainbow_dji": (
        "780028 d00080 f005c0 e207e2 b008fd 7310ff 2828fa 0f80fa 07e9ea 04ffb0 02ff50 21fe06 90fc0a e1ed06 "
        "fcb000 ff5800 ff0000"
    ),
    "teal_dji": (
        "0f1010 1a3a3b 205555 256a6a 2d7d79 599863 89b347 b6cc2d dfdf16 e6bb0a e99a0d d06a10 ae2700"
    ),
}
"""Approximations of the palettes of thermal cameras."""

LIBRARY_PALETTES = {
    "inferno": (
        "000004 08051c 170c3a 2c0b58 420a68 56106e 6b186e 7f1e6c 932667 a82e5f bb3654 cc4248 dd513a ea622a "
        "f3771a f98c0a fca50a fbbe22 f6d644 f1ee72 fcffa4"
    ),
    "magma": (
        "000004 0a0822 1d1147 36106b 50127c 691c81 822681 9c2e7f b6367a cf4070 e65164 f46a5c fb8861 fea571 "
        "fec287 fde0a1 fcfdbf"
    ),
    "plasma": (
        "0d0887 310597 4c02a1 6600a7 7e03a8 9511a1 a92395 bc3587 cc4678 d9596a e56b5d f07f4f f89441 fdab33 "
        "fdc328 f9dd25 f0f921"
    ),
    "viridis": (
        "440154 48186a 472d7b 424086 3b528b 33638d 2c728e 26828e 21908c 1f9f88 27ad81 3ebc74 5cc863 82d34d "
        "aadc32 d5e21a fde725"
    ),
    "cividis": "00224e 003170 2a406d 434e6c 575d6d 6a6c71 7c7c78 918b78 a59c74 bbad6d d2c060 e9d34e fee838",
    "turbo": (
        "30123b 3c3184 434fbb 466be3 4686fa 3ba0fd 28bbec 1ad3d1 1ae4b6 31f299 56fa75 80ff53 a2fc3c bef434 "
        "d8e436 edd03a faba39 fe9f2f fb8022 f26014 e4460a d23105 ba1e02 9d1001 7a0403"
    ),
    "jet": "000080 0000ff 007fff 01fefe 80ff80 fefe01 ff7f00 ff0000 800000",
    "hot": (
        "000000 200000 400000 600000 800000 a00000 bf0000 e00000 fd0200 ff2000 ff4000 ff6000 ff8000 ffa000 "
        "ffbf00 ffdf00 fffd05 ffff40 ffff80 ffffbf ffffff"
    ),
    "bone": "000000 1c1c27 38384d 545474 707a90 8ba0ab a8c7c7 d3e3e3 ffffff",
    "pink": (
        "000000 322020 472e2e 573939 644242 714a4a 7b5050 855757 8e5d5d 976262 9f6868 a76d6d ae7272 b57777 "
        "bc7b7b c38180 c68984 c89287 cb9a8c cea28f d0aa94 d3b197 d5b89a d8bf9e dac6a1 ddcba4 dfd2a8 e2d8ab "
        "e4deae e6e3b1 e9e8b5 ebebbd ededc6 f0f0cd f2f2d6 f4f4dd f6f6e4 f9f9eb fbfbf2 fdfdf9 ffffff"
    ),
    "ocean": "000000 000015 00002a 000040 000055 00206a 004080 006095 0080aa 40a0bf 80bfd4 bfe0ea ffffff",
    "parula": "352a87 0363e1 1485d4 07a7c6 38b99e 92bf73 d8ba56 fcce2e f9fb0e",
    "rainbow": (
        "ff0000 ff2000 ff4000 ff6000 ff8000 ffa000 ffbf00 ffe000 fcfd00 bfff00 80ff00 40ff00 03fc03 00bf40 "
        "008080 0040bf 0305fa 2a00ff 5500ff 8000ff aa00ff"
    ),
    "hsv": (
        "ff0000 ff4000 ff8000 ffbf00 f8f800 bfff00 80ff00 40ff00 00ff00 00ff40 00ff80 00ffbf 00f8f8 00bfff "
        "0080ff 0040ff 0000ff 4000ff 8000ff bf00ff f800f8 ff00bf ff0080 ff0040 ff0000"
    ),
    "autumn": "ff0000 ffff00",
    "winter": "0000ff 00ff80",
    "spring": "ff00ff ffff00",
    "summer": "008066 ffff66",
    "cool": "00ffff ff00ff",
    "deepgreen": (
        "000000 001500 002a00 004000 005500 006a20 008040 009560 00aa80 40bfa0 80d4bf bfeae0 ffffff"
    ),
    "twilight": (
        "e2d9e2 d1d4da b2c6ce 94b4c6 7ba1c2 6b8cbf 6276ba 5f5db3 5e44a5 592b8f 4e186e 3c114c 301437 3f113c "
        "581648 741d4f 8d2b50 a23f50 b25652 be6f5b c6896c cca288 d4bbab dccfce e2d9e2"
    ),
    "twilight_shifted": (
        "301437 3d114d 4e186f 5a2b90 5e44a6 5f5eb3 6276bb 6b8dbf 7ca1c2 95b5c7 b4c6ce d1d5da e2d9e2 ddd0cf "
        "d3bcac cca389 c6896d be6f5b b25652 a23f50 8e2c50 751e4f 591647 3f123d 2f1436"
    ),
    "jet_matplotlib": (
        "00007f 0000a3 0000c8 0000ec 0000ff 001fff 003fff 005fff 007fff 009fff 00bfff 00dffb 14fee2 2effc8 "
        "48ffae 61ff94 7aff7b 94ff61 aeff48 c8ff2e e2ff14 fbef00 ffd200 ffb400 ff9700 ff7900 ff5b00 ff3e00 "
        "ff2000 ec0300 c80000 a30000 7f0000"
    ),
    "hot_matplotlib": "0a0000 5e0000 b10000 ff0600 ff5a00 ffad00 ffff03 ffff80 ffffff",
    "rainbow_matplotlib": (
        "7f00ff 5442fc 2a7ff6 00b4eb 2adcdc 54f6ca 7ffeb4 aaf69a d4dc7f feb461 ff7f42 ff4220 ff0000"
    ),
    "ocean_matplotlib": (
        "007f00 006015 00402a 001f40 000055 001f6a 004080 006094 007faa 409fbf 80bfd4 bfdfea ffffff"
    ),
    "afmhot": "000000 800000 fe7f00 fffe80 ffffff",
    "gist_heat": (
        "000000 1f0000 400000 600000 7f0000 9f0000 bf0000 de2a00 ff5400 ff8000 ffaa54 ffd4a9 ffffff"
    ),
    "copper": "000000 1a100a 342014 4e311f 68422a 825234 9d633f b8744a d18454 ec955f ffa669 ffb674 ffc77e",
    "gnuplot": (
        "000000 240021 330042 3f0061 49007f 52009b 5a00b4 6100ca 6801dc 6e01eb 7402f6 7903fc 7f04fe 8405fc "
        "8906f6 8e07eb 9309dc 970bca 9c0db4 a00f9a a4127f a81561 ac1842 b01b21 b42002 b82400 bb2800 be2c00 "
        "c23200 c63800 c93d00 cd4400 d04b00 d35200 d65a00 d96200 dc6b00 e07400 e27e00 e58800 e89300 eb9f00 "
        "eeaa00 f1b700 f4c400 f6d100 f9e000 fcef00 ffff00"
    ),
    "gnuplot2": (
        "000000 000010 000020 000030 000040 000050 000060 000070 000080 00008f 00009f 0000af 0000bf 0000cf "
        "0000df 0000ef 0000fe 0c00ff 1800ff 2500ff 3100ff 3e00ff 4a00ff 5700ff 6300ff 7000ff 7c00ff 8901fe "
        "9508f6 a210ee ae18e6 bb20de c628d6 d330ce df38c6 ec40be f848b6 ff50ae ff58a6 ff609e ff6896 ff708e "
        "ff7886 ff807e ff8876 ff906e ff9866 ffa05e ffa856 ffaf4f ffb747 ffbf3f ffc737 ffcf2f ffd727 ffdf1f "
        "ffe717 ffef0f fff707 ffff05 ffff37 ffff69 ffff9a ffffcc ffffff"
    ),
    "CMRmap": "000000 26267f 4c26be 99337f fe4026 e57f00 e5be1a e5e580 ffffff",
    "cubehelix": (
        "000000 120816 1a1430 192644 153c4d 15524b 1e6642 347235 53792e 7a7a34 a07948 be796a cf7e92 d48aba "
        "cf9cd9 c7b2ec c1caf3 c4def1 d2eeee e7f7f1 ffffff"
    ),
    "nipy_spectral": (
        "000000 750086 840098 0200aa 0000dd 0075dd 0098dc 00a9aa 00aa87 009902 00ba00 00dd00 00ff00 b8fe00 "
        "eced00 fecb00 ff9900 fe0200 dd0000 cc0303 cccccc"
    ),
    "gist_rainbow": (
        "ff0028 ff0006 ff1b00 ff3e00 ff6000 ff8200 ffa500 ffc700 ffea00 f1ff00 ceff00 abff00 8aff00 67ff00 "
        "44ff00 22ff00 00ff00 00ff22 00ff44 00ff67 00ff88 00ffab 00ffcd 00ffef 00ebff 00c8ff 00a6ff 0083ff "
        "0060ff 003eff 001cff 0600ff 2900ff 4c00ff 6e00ff 9100ff b400ff d600ff f900ff ff00e1 ff00bf"
    ),
    "gist_ncar": (
        "000080 001d5a 003a34 00570f 004a36 003078 0015ba 000cfd 0044ff 007dff 00b5ff 00cdff 00dfff 00f0fe "
        "00fee6 00fccc 00fab2 00fa95 00fb6b 00fc41 04fe17 1df400 37e500 50d600 66d300 6ee000 76ed00 7efa05 "
        "8fff15 a2ff25 b4ff35 c6ff31 d8ff21 eaff11 fcf902 ffef00 ffe500 ffdb00 ffd103 ffc707 ffbd0b ffa60c "
        "ff8508 ff6504 ff4500 ff3300 ff2000 ff0d00 ff0039 ff007f ff00c6 f704fc db12ff c01fff a42dfe b145fa "
        "c85df5 e074f0 ec88ef ef9bf1 f2adf4 f5c0f6 f8d2f9 fbe5fb fef7fe"
    ),
    "coolwarm": (
        "3a4cc0 4d67d7 6182ea 779af6 8caffd a3c1fe b8cff8 cbd8ed dcdcdc ebd3c5 f4c4ac f7b193 f49a7a eb7f63 "
        "dd604c ca3d38 b30326"
    ),
    "bwr": "0000ff fefefe ff0000",
    "seismic": "00004c 0101fe fefdfe fe0000 7f0000",
    "RdBu_r": (
        "053061 134a86 2065ab 327cb7 4393c3 6aacd0 92c4de b1d4e6 d1e5f0 e4eef3 f6f6f6 f9e9de fddbc7 f8c0a4 "
        "f4a482 e58267 d6604d c43c3b b1182a 8c0c25 67001f"
    ),
    "RdYlBu_r": (
        "313695 3b55a4 4474b4 5c90c2 74add1 8fc2dd aad8e8 c5e5f0 e0f3f7 eff9db fefebf feefa7 fee090 fdc678 "
        "fcad60 f88d52 f46d43 e54e34 d63026 be1826 a50026"
    ),
    "Spectral_r": (
        "5e4fa2 486baf 3288bc 4ca4b1 66c2a5 88cfa4 aadca4 c8e89e e6f598 f2faab fefebe feefa4 fee08b fdc676 "
        "fcad60 f88d52 f46d43 e45549 d43d4e b91f48 9e0142"
    ),
}
"""The colour maps of OpenCV and matplotlib, under their names there."""
