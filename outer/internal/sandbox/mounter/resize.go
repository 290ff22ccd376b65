//go:build linux

package mounter

import "github.com/airlock/airlock/shared/control"

// Resize bounds each tmpfs that the order names.
func (c *Client) Resize(order control.Resize) error {
	_, err := c.order(&order)
	return err
}
