package window

import (
	"time"

	"github.com/AllenDang/cimgui-go/imgui"
	"golang.org/x/text/unicode/norm"

	"dag_engine/desktop/model"
	"dag_engine/internal/human"
)

func xy(x, y float32) imgui.Vec2 { return imgui.Vec2{X: x, Y: y} }

// em is a length that grows with the font.
func em(n float32) float32 { return n * imgui.FontSize() }

func textWidth(s string) float32 { return imgui.CalcTextSize(s).X }

// text draws any string as it is. ImGui cannot place an accent that comes apart from its letter, so they are joined.
func (w *Window) text(c color, s string) {
	imgui.PushStyleColorU32(imgui.ColText, c.packed())
	imgui.TextUnformatted(norm.NFC.String(s))
	imgui.PopStyleColor()
	w.onText(s)
}

// beside is text on the line of the item before.
func (w *Window) beside(c color, s string) {
	imgui.SameLine()
	w.text(c, s)
}

// paragraph wraps text, and takes no room if there is none.
func (w *Window) paragraph(c color, s string) {
	if s != "" {
		imgui.PushTextWrapPos()
		w.text(c, s)
		imgui.PopTextWrapPos()
	}
}

func (w *Window) heading(s string) {
	imgui.PushFont(imgui.CurrentFont(), fontSize*1.3)
	w.text(ink, s)
	imgui.PopFont()
}

// fit shortens text to a width.
func fit(s string, room float32) string {
	if textWidth(s) <= room {
		return s
	}
	runes := []rune(s)
	runes = runes[:min(len(runes), int(max(room, 0)/em(0.2)))]
	for len(runes) > 0 && textWidth(string(runes)+"…") > room {
		runes = runes[:len(runes)-1-len(runes)/32]
	}
	return string(runes) + "…"
}

func (w *Window) tooltip(s string) {
	if s != "" && imgui.IsItemHovered() && imgui.BeginTooltip() {
		imgui.PushTextWrapPosV(em(32))
		w.text(ink, s)
		imgui.PopTextWrapPos()
		imgui.EndTooltip()
	}
}

func (w *Window) button(label string) bool {
	defer w.onText(label)
	return imgui.Button(label)
}

func (w *Window) smallButton(label string) bool {
	defer w.onText(label)
	return imgui.SmallButton(label)
}

// action is a button that needs the server. A double click acts once.
func (w *Window) action(button func(string) bool, label string, possible bool) bool {
	imgui.BeginDisabledV(!possible || w.model.Busy || w.model.Live.State != model.Connected)
	defer imgui.EndDisabled()
	return button(label) && (!imgui.IsMouseReleased(imgui.MouseButtonLeft) || imgui.CurrentIO().MouseClickedLastCount()[0] < 2)
}

// alignRight makes room at the end of the line for buttons with these labels.
func alignRight(labels ...string) {
	imgui.SameLine()
	style, room := imgui.CurrentStyle(), imgui.ContentRegionAvail().X
	for _, label := range labels {
		room -= textWidth(label) + 2*style.FramePadding().X + style.ItemSpacing().X
	}
	imgui.SetCursorPosX(imgui.CursorPosX() + max(0, room+style.ItemSpacing().X))
}

// link is text that can be clicked.
func (w *Window) link(c color, s string) bool {
	w.text(c, s)
	if imgui.IsItemHovered() {
		imgui.SetMouseCursor(imgui.MouseCursorHand)
	}
	return imgui.IsItemClicked()
}

// badge is text on a pill, for the line of a header.
func (w *Window) badge(c color, s string) {
	at, pad := imgui.CursorScreenPos(), em(0.4)
	at.Y += imgui.CurrentStyle().FramePadding().Y
	imgui.WindowDrawList().AddRectV(at.Sub(xy(0, 1)), at.Add(xy(textWidth(s)+2*pad, em(1)+2)), c.packed(), em(0.5), 0, 1)
	imgui.SetCursorPosX(imgui.CursorPosX() + pad)
	w.text(c, s)
}

// status is a dot and a word.
func (w *Window) status(status string) {
	c := statusColor(status)
	imgui.SetCursorPosX(imgui.CursorPosX() + em(0.9))
	w.text(c, status)
	imgui.WindowDrawList().AddCircleFilled(imgui.ItemRectMin().Add(xy(-em(0.6), em(0.55))), em(0.25), c.packed())
}

// elapsed is how long something took, or has taken so far.
func (w *Window) elapsed(start, end *time.Time) string {
	if start == nil || end != nil {
		return human.Elapsed(start, end, time.Time{})
	}
	w.redrawIn(time.Second)
	return max(0, time.Since(*start)).Truncate(time.Second).String()
}

// eachVisible draws those of n rows, all of one height, that are in view. It does not nest.
func (w *Window) eachVisible(n int, draw func(i int)) {
	for w.clipper.Begin(int32(n)); w.clipper.Step(); {
		for i := w.clipper.DisplayStart(); i < w.clipper.DisplayEnd(); i++ {
			imgui.PushIDInt(i)
			draw(int(i))
			imgui.PopID()
		}
	}
}

// column is a table's column, so many ems wide. One of no width takes what is left.
type column struct {
	title string
	width float32
}

// table fills the rest of the panel, and leaves draw in the first cell of each row.
func (w *Window) table(id string, columns []column, rows int, draw func(i int)) {
	if !imgui.BeginTableV(id, int32(len(columns)), imgui.TableFlagsScrollY|imgui.TableFlagsPadOuterX, imgui.Vec2{}, 0) {
		return
	}
	for _, c := range columns {
		flags := imgui.TableColumnFlagsWidthFixed
		if c.width == 0 {
			flags = imgui.TableColumnFlagsWidthStretch
		}
		imgui.TableSetupColumnV(c.title, flags, em(c.width), 0)
	}
	if columns[0].title != "" {
		imgui.TableSetupScrollFreeze(0, 1)
		for _, c := range columns {
			w.cell(dim, c.title)
		}
	}
	w.eachVisible(rows, func(i int) {
		imgui.TableNextRow()
		imgui.TableNextColumn()
		draw(i)
	})
	imgui.EndTable()
}

func (w *Window) cell(c color, s string) {
	imgui.TableNextColumn()
	w.text(c, s)
}

// selectRow makes a table's row clickable, and leaves the cursor where it was.
func selectRow(selected bool) bool {
	const flags = imgui.SelectableFlagsSpanAllColumns | imgui.SelectableFlagsAllowOverlap | imgui.SelectableFlagsAllowDoubleClick
	at := imgui.CursorPos()
	defer imgui.SetCursorPos(at)
	return imgui.SelectableBoolV("##row", selected, flags, imgui.Vec2{})
}

func child(id string, size imgui.Vec2, flags imgui.ChildFlags, draw func()) {
	if imgui.BeginChildStrV(id, size, flags, 0) {
		draw()
	}
	imgui.EndChild()
}

// canvas is a dark child that scrolls both ways over content of a known size.
func canvas(id string, size, content imgui.Vec2, draw func()) {
	imgui.SetNextWindowContentSize(content)
	imgui.PushStyleColorU32(imgui.ColChildBg, night.packed())
	imgui.PushStyleColorU32(imgui.ColScrollbarBg, night.packed())
	visible := imgui.BeginChildStrV(id, size, imgui.ChildFlagsAlwaysUseWindowPadding, imgui.WindowFlagsHorizontalScrollbar)
	imgui.PopStyleColorV(2)
	if visible {
		draw()
	}
	imgui.EndChild()
}

// arrived reports whether there is a document to draw, and shows what is wrong, if anything.
func arrived[T any](w *Window, r *model.Remote[T]) bool {
	if r.Err != nil {
		w.paragraph(red, r.Err.Error())
	} else if r.Value == nil {
		w.text(dim, "Loading…")
	}
	return r.Value != nil
}
