package window

import (
	"os"

	"github.com/AllenDang/cimgui-go/imgui"
	"golang.org/x/image/font/gofont/gomono"
	"golang.org/x/image/font/gofont/goregular"

	"dag_engine/desktop/model"
	"dag_engine/internal/run"
)

const (
	fontSize = 15
	monoSize = 14
)

// color is 0xRRGGBB.
type color uint32

const (
	night   color = 0x101319
	ground  color = 0x191d26
	raised  color = 0x252b38
	border  color = 0x363e50
	pressed color = 0x2f4a78
	dim     color = 0x929cb0
	ink     color = 0xe2e6ee
	blue    color = 0x6cb0ff
	green   color = 0x5fcf8a
	amber   color = 0xf0bb5a
	red     color = 0xff7d7d
	violet  color = 0xc3a1ff
)

// packed is the form that ImGui draws with.
func (c color) packed() uint32 { return uint32(0xff<<24 | c&0xff<<16 | c&0xff00 | c>>16) }

func (c color) vector() imgui.Vec4 { return imgui.ColorConvertU32ToFloat4(c.packed()) }

func statusColor(status string) color {
	switch run.Status(status) {
	case run.Success, model.Connected:
		return green
	case run.Failed, model.Disconnected:
		return red
	case run.Running:
		return blue
	case run.Queued, run.Retrying, run.Waiting:
		return amber
	default:
		return dim
	}
}

func (w *Window) applyTheme() {
	style := imgui.CurrentStyle()
	colors := style.Colors()
	for c, uses := range map[color][]imgui.Col{
		ink:     {imgui.ColText},
		dim:     {imgui.ColTextDisabled},
		blue:    {imgui.ColTabSelectedOverline},
		night:   {imgui.ColTitleBg, imgui.ColTitleBgActive, imgui.ColTab, imgui.ColTabDimmed, imgui.ColDockingEmptyBg},
		ground:  {imgui.ColWindowBg, imgui.ColPopupBg, imgui.ColTabSelected, imgui.ColTabDimmedSelected, imgui.ColTableHeaderBg, imgui.ColScrollbarBg},
		raised:  {imgui.ColFrameBg, imgui.ColTabHovered, imgui.ColTableBorderLight},
		border:  {imgui.ColBorder, imgui.ColSeparator, imgui.ColButton, imgui.ColHeaderHovered, imgui.ColFrameBgHovered, imgui.ColScrollbarGrab},
		pressed: {imgui.ColHeader, imgui.ColHeaderActive, imgui.ColButtonHovered},
	} {
		for _, use := range uses {
			colors[use] = c.vector()
		}
	}
	colors[imgui.ColModalWindowDimBg] = imgui.Vec4{W: 0.5}
	style.SetColors(&colors)
	style.SetWindowPadding(xy(12, 10))
	style.SetFramePadding(xy(9, 4))
	style.SetItemSpacing(xy(8, 5))
	style.SetFrameRounding(4)
	style.SetChildRounding(4)
	style.SetScrollbarSize(12)
	w.backend.SetBgColor(night.vector())

	// On macOS the framebuffer is scaled instead.
	if scale, _ := w.backend.ContentScale(); scale > 1 && !imgui.CurrentIO().ConfigMacOSXBehaviors() {
		style.ScaleAllSizes(scale)
		style.SetFontScaleDpi(scale)
		w.backend.SetWindowSize(int(width*scale), int(height*scale))
	}
	addFont(goregular.TTF, fontSize)
	w.mono = addFont(gomono.TTF, monoSize)
}

// addFont loads a font of ours, which has Latin, Greek and Cyrillic, and behind it those of the system's that have more.
func addFont(ttf []byte, size float32) *imgui.Font {
	atlas, config := imgui.CurrentIO().Fonts(), imgui.NewFontConfig()
	defer config.Destroy()
	font := atlas.AddFontFromMemoryTTFV(handOver(ttf), int32(len(ttf)), size, config, nil)
	config.SetMergeMode(true)
	for _, path := range []string{
		"/usr/share/fonts/truetype/dejavu/DejaVuSans.ttf",
		"/usr/share/fonts/truetype/droid/DroidSansFallbackFull.ttf",
	} {
		if more, err := os.ReadFile(path); err == nil {
			atlas.AddFontFromMemoryTTFV(handOver(more), int32(len(more)), size, config, nil)
		}
	}
	return font
}
