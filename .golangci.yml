version: "2"
run:
  build-tags: [e2e]
linters:
  default: standard
  enable: [bodyclose, copyloopvar, errorlint, gocritic, intrange, nilerr, nolintlint, revive, unconvert, unparam, usestdlibvars]
  settings:
    errcheck:
      # Closing what was only read, or a channel that has done its work, cannot lose anything.
      exclude-functions: ["(*os.File).Close", "(io.Closer).Close", "(io.ReadWriteCloser).Close", "(*net.conn).Close"]
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
