package outer

import (
	"cmp"

	"github.com/airlock/airlock/outer/internal/report"
)

// runAndAmend runs c. If judge finds a failure in the Result, that stands in
// for the command's own end, in the report too.
func runAndAmend(c *Cmd, judge func(*Result) error) error {
	if err := c.Start(); err != nil {
		return err
	}
	file := c.run.file
	c.run.file = nil // Or Wait would write it too soon.
	result, err := c.Wait()
	if failure := judge(result); failure != nil && (err == nil || c.ctx.Err() == nil) {
		result.Fail(failure)
		err = failure
	}
	return cmp.Or(err, typed(file.Write((*report.Report)(result))))
}
