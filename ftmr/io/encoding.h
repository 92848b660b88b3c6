/* Recognising files that are not plain text, so that they are refused by name and never read as
 * garbage. */
#ifndef FTMR_IO_ENCODING_H
#define FTMR_IO_ENCODING_H

#include "../base/str.h"

#define FTMR_LITERAL(text) ftmr_str_of(text, sizeof(text) - 1)

/* A UTF-8 byte order mark starts some files, and so some lines of files that cat has joined. */
FTMR_HOT ftmr_str ftmr_without_bom(ftmr_str text)
{
    if (text.size >= 3 && FTMR_UNLIKELY(*text.data == '\xef') &&
        !memcmp(text.data, "\xef\xbb\xbf", 3))
        ftmr_take(&text, 3);
    return text;
}

FTMR_FN bool ftmr_is_gzip(ftmr_str head)
{
    return ftmr_starts_with(head, FTMR_LITERAL("\x1f\x8b\x08"));
}

/* Without a byte order mark, it shows as ASCII text with a NUL beside every character. */
FTMR_FN bool ftmr_looks_like_utf16(ftmr_str head)
{
    size_t pairs = ftmr_min(head.size / 2, 256), text_at[2] = {0, 0};
    for (size_t i = 0; i < 2 * pairs; i++) {
        char byte = head.data[i];
        text_at[i % 2] +=
            !head.data[i ^ 1] && (ftmr_is_space(byte) || (byte >= ' ' && byte <= '~'));
    }
    return pairs >= 4 && ftmr_max(text_at[0], text_at[1]) * 10 >= pairs * 9;
}

/* Text may be padded with NULs, and have a stray control character; but not both all through. */
FTMR_FN bool ftmr_looks_binary(ftmr_str head)
{
    size_t nuls = 0, others = 0;
    for (size_t i = 0; i < head.size; i++) {
        unsigned char byte = (unsigned char)head.data[i];
        nuls += !byte;
        others += byte && byte < ' ' && !ftmr_is_space((char)byte) && byte != '\x1b';
    }
    return head.size >= 64 && nuls && others && nuls + others > head.size / 16;
}

/* Whether its lines end in a carriage return alone, as old Macs and some spreadsheets save them. */
FTMR_FN bool ftmr_has_bare_returns(ftmr_str head)
{
    size_t returns = 0, feeds = 0;
    for (size_t i = 0; i < head.size; i++) {
        returns += head.data[i] == '\r' && (i + 1 == head.size || head.data[i + 1] != '\n');
        feeds += head.data[i] == '\n';
    }
    return returns > feeds;
}

/* What the file is and what to do about it, or NULL if it can be read as text. */
FTMR_FN const char *ftmr_why_not_text(ftmr_str head)
{
    static const struct {
        size_t offset, size;
        const char *bytes, *reason;
    } kinds[] = {
        {0, 4, "\xff\xfe\0\0", "UTF-32 text; convert it with iconv -f UTF-32 -t UTF-8"},
        {0, 4, "\0\0\xfe\xff", "UTF-32 text; convert it with iconv -f UTF-32 -t UTF-8"},
        {0, 2, "\xff\xfe", "UTF-16 text; convert it with iconv -f UTF-16 -t UTF-8"},
        {0, 2, "\xfe\xff", "UTF-16 text; convert it with iconv -f UTF-16 -t UTF-8"},
        {0, 3, "\x1f\x8b\x08", "compressed with gzip again; decompress it first"},
        {0, 3, "\x1f\x9d\x90", "compressed with compress (.Z); decompress it first"},
        {4, 6, "1AY&SY", "compressed with bzip2; decompress it first"},
        {4, 6, "\x17rE8P\x90", "compressed with bzip2; decompress it first"},
        {0, 6, "\xfd\x37zXZ\0", "compressed with xz; decompress it first"},
        {0, 4, "]\0\0\x80", "compressed with lzma; decompress it first"},
        {0, 5, "LZIP\x01", "compressed with lzip; decompress it first"},
        {0, 4, "\x28\xb5\x2f\xfd", "compressed with zstd; decompress it first"},
        {0, 4, "\x04\x22\x4d\x18", "compressed with lz4; decompress it first"},
        {0, 4, "PK\x03\x04", "a zip archive or a spreadsheet; unpack it, or save it as text"},
        {0, 6, "7z\xbc\xaf\x27\x1c", "a 7z archive; unpack it first"},
        {0, 6, "\x93NUMPY", "a NumPy array, and not text"},
        {0, 5, "PAR1\x15", "a Parquet file, and not text"},
        {0, 8, "ARROW1\0\0", "an Arrow file, and not text"},
        {0, 8, "\x89HDF\r\n\x1a\n", "an HDF5 file, and not text"},
        {0, 4, "CDF\x01", "a NetCDF file, and not text"},
        {0, 4, "CDF\x02", "a NetCDF file, and not text"},
        {0, 4, "BAM\x01", "a BAM file; convert it with samtools view"},
        {0, 10, "MATLAB 5.0", "a MAT file, and not text"},
        {0, 7, "%PDF-1.", "a PDF file, and not text"},
        {257, 6, "ustar\0", "a tar archive; unpack it first"},
        {257, 8, "ustar  \0", "a tar archive; unpack it first"},
        {0, 8,
         "\x89"
         "ftmrds\n",
         "a saved ftmr dataset; read it with its type's _load function"},
    };
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        if (head.size >= kinds[i].offset + kinds[i].size &&
            !memcmp(head.data + kinds[i].offset, kinds[i].bytes, kinds[i].size))
            return kinds[i].reason;
    return ftmr_looks_like_utf16(head) ? "UTF-16 text; convert it to UTF-8 with iconv" : NULL;
}

#endif
